package script

import (
	"fmt"
	"strings"

	"github.com/mitchellh/go-wordwrap"
)

const referenceHead = `# Script reference

<!-- Generated from the commands in internal/script by "make docs". Do not edit. -->

A script is [testscript](https://pkg.go.dev/github.com/rogpeppe/go-internal/testscript) with more
commands. [Writing scenarios](scenarios.md) has the headers and the verdicts. Each line is

    [CONDITION]... [! or ?] COMMAND [ARGUMENT]...

Spaces separate words, and ´#´ starts a comment. Single quotes keep text as it is; inside them,
´''´ is one quote. Double quotes are ordinary characters, and draw a warning where a shell would
remove them. Outside quotes, ´$NAME´ and ´${NAME}´ are variables, and ´${NAME@R}´ is one quoted for a
regular expression. ´$WORK´ is the work folder. The script stops at the first line that fails.

## Conditions

A line runs only if all its conditions hold. ´[!NAME]´ negates one.

| Condition | Holds |
|---|---|
| ´[symptom]´ | always; it marks a line whose failure is the bug |
| ´[release:SET]´ | if the release under test is in the [set](releases.md#release-sets), as in ´[release:>= 1.4, < 1.6]´. Like ´requires´, it applies to OpenTofu by number unless it names ´tofu´ |
| ´[failed]´ | if the last program, which has ´?´ before it, did not exit with 0. ´[!failed] plan-empty´ says that either the step fails or the plan is empty |
| ´[tofu]´, ´[terraform]´ | if the release under test is that product |
| ´[linux]´, ´[darwin]´, ´[windows]´, ´[unix]´, ´[amd64]´ and so on | on that platform |
| ´[exec:PROGRAM]´ | if the program is on the script's ´PATH´ |
| ´[symlink]´, ´[link]´ | if the machine can make such links |
| ´[net]´ | outside the sandbox |
| ´[short]´ | never |
`

// Reference returns the reference page of the script language, in Markdown.
func Reference() string {
	var b strings.Builder
	b.WriteString(strings.ReplaceAll(referenceHead, "´", "`"))
	for _, g := range groups() {
		fmt.Fprintf(&b, "\n## %s\n\n%s\n\n| Command | Meaning |\n|---|---|\n", g.title, wordwrap.WrapString(g.intro, 125))
		for _, cmd := range g.commands {
			line := cmd.name + " " + cmd.usage
			if cmd.prefixes != "" {
				line = "[" + strings.Join(strings.Split(cmd.prefixes, ""), "|") + "] " + line
			}
			cell := strings.NewReplacer("|", `\|`).Replace
			fmt.Fprintf(&b, "| `%s` | %s |\n", cell(line), cell(strings.TrimSuffix(cmd.doc, ".")))
		}
	}
	return b.String()
}
