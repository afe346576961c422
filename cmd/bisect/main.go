// Bisect finds the release or the commit in which a Terraform bug came or went.
// It is the same command as "tfrepro bisect".
package main

import (
	"os"

	"github.com/tfrepro/tfrepro/internal/cli"
)

// version is set by the release build.
var version string

func main() { os.Exit(cli.BisectMain(version)) }
