// Tfrepro reproduces Terraform core bugs on real releases, bisects them and reduces them.
// See "tfrepro --help".
package main

import (
	"os"

	"github.com/tfrepro/tfrepro/internal/cli"
)

// version is set by the release build.
var version string

func main() { os.Exit(cli.Main(version)) }
