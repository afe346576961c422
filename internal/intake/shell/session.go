package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/tfrepro/tfrepro/internal/text"
)

const start = `(?:(?:\w+=\S* +)*(?:time |env |sudo )?(?:\S*[/\\])?(?:terraform|tofu|opentofu|tf)[-_v\d.]*(?:\.exe)? +(?:-\S+ +)*(?:` +
	Subcommands + `)(?:$|[ ;&|])` +
	`|export +\w+=|\$env:\w+ *=|set +TF_\w+=|set(?:env|x| +-[gxU][-gxU ]*) +TF_\w+ |TF_\w+=|cat +(?:>|<<)|tee .*<<|cd +\S+ *(?:$|&&|;)|(?:echo|for|while) .*(?:\| *|; do +)(?:terraform|tofu) )`

var (
	startRE = text.Regexp(`^` + start)
	// A plain prompt is a sign, perhaps after user@host:folder or a PowerShell path.
	promptRE = text.Regexp(`^(?:(?:\(\S+\) )?(?:\[[^\]]*\]|\S+@\S+(?: \S+)?|[~/]\S*|bash-\S+) ?[$%#❯] |[$%❯➜λ»▶›] +|(?:PS )?[A-Za-z]:\\[^>]*> ?|PS [^>]*> )`)
	// Any other prompt is known only by the command after it.
	fancyPromptRE = text.Regexp(`^(?:>|\+|[^#│|].{0,100}?[$%❯➜✗»λ]|➜ +\S+(?: git:\S+)?) +(` + start + `.*)$`)
	heredocRE     = text.Regexp(`(^|[^<])<<-? *(['"\\]?)(\w+)['"]?`)
	outputRE      = text.Regexp(`(?m)^\W*(?:Error: |Warning: |panic: |Plan: |Initializing |Apply complete|No changes|Terraform |OpenTofu |\d{4}[-/]\d\d[-/]\d\d)|[╷│]`)
	compoundRE    = text.Regexp(`^(?:for|while|until|if) `)
)

// Starts reports whether a line with no prompt begins like a command that this package understands.
func Starts(line string) bool { return startRE().MatchString(clip(line)) }

func clip(line string) string { return line[:min(len(line), 512)] }

// CutPrompt returns the command on a line that begins with a prompt.
func CutPrompt(line string) (command string, ok bool) {
	line = strings.TrimSpace(line)
	if Starts(line) {
		return line, false
	}
	if !strings.ContainsAny(line, "$%#>+❯➜✗»λ▶›") {
		return line, false
	}
	if m := fancyPromptRE().FindStringSubmatchIndex(clip(line)); m != nil {
		return line[m[2]:], true
	}
	if m := promptRE().FindString(clip(line)); m != "" {
		return strings.TrimSpace(line[len(m):]), true
	}
	return line, false
}

// MaxCommands is the most commands that are of use. Session stops reading soon after it.
const MaxCommands = 2000

// Session reads a script, or a terminal session in which commands and their output alternate.
// It returns nothing for a text that is neither.
func (r *Reader) Session(text string) []Command {
	lines := strings.Split(text, "\n")
	prompted, recognised := false, false
	for _, line := range lines {
		command, ok := CutPrompt(line)
		prompted, recognised = prompted || ok, recognised || ok || Starts(command)
	}
	if !recognised {
		return nil
	}
	isScript := !prompted && !outputRE().MatchString(text)
	var commands []Command
	for i := 0; i < len(lines) && len(commands) <= MaxCommands; i++ {
		line, ok := CutPrompt(lines[i])
		if last := len(commands) - 1; !ok && !Starts(line) && last >= 0 && commands[last].Subcommand() == "console" {
			typed, ok := strings.CutPrefix(line, "> ")
			if (ok || (isScript && line != "" && !strings.HasPrefix(line, "#"))) && len(commands[last].Stdin) < maxCommand {
				commands[last].Stdin += typed + "\n"
			}
			continue
		}
		if line == "" || strings.HasPrefix(line, "#") || (!ok && !isScript && !Starts(line)) {
			continue
		}
		line, document, used := gather(line, lines[i+1:])
		i += used
		commands = append(commands, r.line(line, document)...)
	}
	return commands
}

// gather completes a command from the lines after it, and returns how many of them it used.
func gather(line string, rest []string) (whole, document string, used int) {
	for strings.HasSuffix(line, `\`) && used < len(rest) && len(line) < maxCommand {
		line = line[:len(line)-1] + " " + strings.TrimPrefix(strings.TrimSpace(rest[used]), "> ")
		used++
	}
	if m := heredocRE().FindStringSubmatchIndex(line); m != nil {
		body := rest[used:]
		if end := slices.IndexFunc(body, func(l string) bool { return strings.TrimSpace(l) == line[m[6]:m[7]] }); end >= 0 {
			body, used = body[:end], used+1
		}
		document = strings.Join(body, "\n") + "\n"
		if m[4] == m[5] {
			document = strings.NewReplacer(`\$`, `$`, `\\`, `\`, "\\`", "`").Replace(document)
		}
		return line[:m[3]] + line[m[1]:], document, used + len(body)
	}
	if !Starts(line) && !compoundRE().MatchString(line) {
		return line, "", used
	}
	// A quote or a loop may go on for some lines.
	const longest = 30
	for more, joined := 0, line; more < longest && len(joined) < maxCommand; more++ {
		_, err := parse(joined)
		if err == nil && !strings.HasSuffix(joined, `\`) {
			return joined, "", used + more
		}
		if (err != nil && !syntax.IsIncomplete(err)) || used+more == len(rest) {
			break
		}
		joined += "\n" + rest[used+more]
	}
	return line, "", used
}
