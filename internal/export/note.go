package export

import (
	"fmt"
	"strings"

	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/standin"
	"github.com/tfrepro/tfrepro/internal/text"
)

// Note is the name of the text that says how to run a scenario with a stand-in. It is plain text,
// so that a user's words in it are never markup.
const Note = "HOW-TO-RUN.txt"

// standinNote returns the content of Note. source is the scenario's name in the bundle.
func standinNote(p *script.Program, source string) string {
	var names []string
	for _, provider := range p.Standins.Providers {
		names = append(names, provider.Source.Name)
	}
	return text.Plain(fmt.Sprintf(`This reproduction needs no cloud account. It uses a stand-in for: %s.
%s declares the stand-in's schema and behaviour, and tfrepro serves it.
With terraform alone, init would look for the real provider, so %s does not run.

To install tfrepro, run "go install ./cmd/..." in a checkout of it. Then run
this in the folder that holds this note:

  %s -v

It fetches Terraform, runs the steps at the top of %s, and prints
"bug" or "reproduced" if the bug shows. If that release cannot be had, it names
the nearest ones to give to --versions. To test a build of your own:

  %s

With --keep, it prints a command that starts a shell in the run's folder, where
terraform finds the stand-in.
`, strings.Join(names, ", "), standin.FileName, Script, command(p, source), source,
		text.ShellJoin("tfrepro", "run", source, "--versions", "/path/to/terraform")))
}
