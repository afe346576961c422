package harness_test

import (
	"context"
	"fmt"
	"log"

	"github.com/tfrepro/tfrepro/harness"
	"github.com/tfrepro/tfrepro/harness/release"
)

func ExampleRunner() {
	scenario, err := harness.Load("bug.txtar")
	if err != nil {
		log.Fatal(err)
	}
	ctx := context.Background()
	runner, err := harness.NewRunner(ctx, harness.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer runner.Close()
	if result, err := runner.Run(ctx, scenario, release.MustParse("1.10.0")); err == nil {
		fmt.Printf("%s at line %d\n%s", result.Verdict, result.Line, result.Transcript)
	}
}
