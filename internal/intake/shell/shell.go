// Package shell reads the commands in a pasted script or terminal session. It runs nothing.
package shell

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"
	"mvdan.cc/sh/v3/syntax"

	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/standin"
	"github.com/tfrepro/tfrepro/internal/text"
)

// A Kind says what a command does.
type Kind int

// The kinds of command.
const (
	Other     Kind = iota // anything that is not understood
	Terraform             // runs terraform or tofu with Args
	Assign                // sets the variable Name to Value
	Chdir                 // goes to the folder Name
	Write                 // makes Value the content of the file Name
	Append                // adds Value to the file Name
	Remove                // removes the file Name
	Unset                 // removes the variable Name
)

// A Command is one simple command, with its quotes removed and its variables expanded.
type Command struct {
	Kind Kind
	// Text is the command as it was written.
	Text        string
	Name, Value string
	Args        []string
	// Env holds the assignments that stand before a Terraform command, and Stdin what it reads.
	Env   []Command
	Stdin string
	// MayFail marks a command whose failure the author expects.
	MayFail bool
	// HasEffect marks an Other that probably changes what the later commands do.
	HasEffect bool
	// SetsUp marks an Other that may make the files or the variables that a first command needs.
	SetsUp bool
	// Essential marks an Other that runs Terraform or sets one of its input variables.
	Essential bool
	// MayRunTerraform marks an Other such as make or a script.
	MayRunTerraform bool
	// Filled is what an Other would be with a made-up value for each substitution in it, or nil.
	Filled *Command
}

// Invocation returns the arguments of a Terraform command, taken apart.
func (c Command) Invocation() script.Invocation { return script.ParseInvocation(c.Args) }

// Subcommand returns that of a Terraform command, such as "apply", or "".
func (c Command) Subcommand() string { return c.Invocation().Subcommand }

// Run returns the command that runs Terraform with args.
func Run(args ...string) Command {
	return Command{Kind: Terraform, Args: args, Text: "terraform " + strings.Join(args, " ")}
}

// Join returns some commands as one line of a shell.
func Join(commands []Command) string {
	var texts []string
	for _, c := range commands {
		texts = append(texts, c.Text)
	}
	return strings.Join(texts, " && ")
}

// Subcommands is a pattern for the subcommands of Terraform and OpenTofu.
const Subcommands = `init|validate|plan|apply|destroy|console|fmt|force-unlock|get|graph|import|login|logout|metadata|modules|` +
	`output|providers|query|refresh|show|stacks|state|taint|test|untaint|version|workspace|0\.1[23]upgrade`

// maxCommand bounds a command and a value. The parser recurses, and assignments can double a value.
const maxCommand = 8 << 10

var (
	programRE    = text.Regexp(`^(?i:terraform|tofu|opentofu|tf)(?:[-_]?v?\d[\d.]*)?(?:\.exe)?$`)
	subcommandRE = text.Regexp(`^(?:` + Subcommands + `)$`)
	actsRE       = text.Regexp(`\s(?:plan|apply|destroy|import|refresh|state|test)\b`)
	hasEffectRE  = text.Regexp(`^(?:rm|del|mv|cp|sed|perl|patch|git|touch|ln|chmod|unzip|tar|vim?|nvim|nano|code|tfenv|tenv|tfswitch|aws|az|gcloud|kubectl|make|sh|bash|python3?|\./.*)$`)
	setsUpRE     = text.Regexp(`^(?:source|\.|eval|direnv|mv|cp|sed|perl|patch|touch|ln|chmod|unzip|tar|python3?)$`)
	wrapperRE    = text.Regexp(`^(?:make|sh|bash|terragrunt|\./.*)$`)
	otherShellRE = text.Regexp(`^(?i:\$env:(\w+)\s*=\s*|set (\w+)=|set(?:env| (?:-[gxU]+ )+|x) *(\w+) +)`)
	escapeRE     = text.Regexp(`\\(?:\n|[^A-Za-z0-9])`)
	quotedEscRE  = text.Regexp("\\\\[\n\"$`\\\\]")
)

// A Reader reads commands, and remembers their variables for later ones. The zero Reader is ready.
type Reader struct {
	vars map[string]string
	// fills has a word whose value the text does not give take a made-up one.
	fills bool
}

func parse(line string) (*syntax.File, error) {
	return syntax.NewParser().Parse(strings.NewReader(line), "")
}

// Line reads one command line, which may join several commands.
func (r *Reader) Line(line string) []Command { return r.line(line, "") }

// line takes the body of the line's here-document apart from it.
func (r *Reader) line(line, document string) []Command {
	line = strings.TrimSpace(line)
	if len(line) > maxCommand {
		return []Command{{Text: line, HasEffect: true}}
	}
	line = otherShellRE().ReplaceAllString(line, "export $1$2$3=")
	file, err := parse(line)
	if err != nil {
		program, _, _ := strings.Cut(line, " ")
		return []Command{{
			Text: line, HasEffect: programRE().MatchString(program),
			Essential: programRE().MatchString(program) && actsRE().MatchString(line),
		}}
	}
	return r.statements(line, file.Stmts, document)
}

func (r *Reader) statements(src string, statements []*syntax.Stmt, stdin string) []Command {
	var commands []Command
	for _, s := range statements {
		commands = append(commands, r.statement(src, s, stdin)...)
	}
	return commands
}

func (r *Reader) statement(src string, s *syntax.Stmt, stdin string) []Command {
	other := Command{Text: strings.TrimSuffix(src[min(int(s.Pos().Offset()), len(src)):min(int(s.End().Offset()), len(src))], ";")}
	switch cmd := s.Cmd.(type) {
	case *syntax.CallExpr:
		return r.call(other, s, cmd, stdin)
	case *syntax.DeclClause:
		return r.assignments(other, cmd.Args, true)
	case *syntax.TimeClause:
		if cmd.Stmt != nil {
			return r.statement(src, cmd.Stmt, stdin)
		}
	case *syntax.ForClause:
		return append([]Command{other}, r.statements(src, cmd.Do, "")...)
	case *syntax.WhileClause:
		return append([]Command{other}, r.statements(src, slices.Concat(cmd.Cond, cmd.Do), "")...)
	case *syntax.BinaryCmd:
		return r.binary(src, cmd, stdin)
	}
	other.HasEffect = true
	return []Command{other}
}

func (r *Reader) binary(src string, cmd *syntax.BinaryCmd, stdin string) []Command {
	left := r.statement(src, cmd.X, stdin)
	if len(left) == 0 {
		return r.statement(src, cmd.Y, stdin)
	}
	last := &left[len(left)-1]
	switch cmd.Op {
	case syntax.AndStmt:
		return append(left, r.statement(src, cmd.Y, stdin)...)
	case syntax.OrStmt:
		last.MayFail = true
		return left
	}
	right := r.statement(src, cmd.Y, last.Value)
	if last.Kind == Other && last.Value != "" && len(right) > 0 && right[0].Kind != Other {
		left = left[:len(left)-1] // an echo, which has become the input
	}
	return append(left, right...)
}

func (r *Reader) assignments(other Command, assigns []*syntax.Assign, keep bool) []Command {
	var commands []Command
	for _, a := range assigns {
		if a.Name == nil || a.Naked {
			continue
		}
		value, ok := r.word(a.Value)
		if !ok || a.Append || a.Array != nil {
			other.HasEffect = strings.HasPrefix(a.Name.Value, "TF_VAR_")
			other.Essential = other.HasEffect
			if filled, ok := (&Reader{r.vars, true}).word(a.Value); ok && other.Essential {
				other.Filled = &Command{Kind: Assign, Text: other.Text, Name: a.Name.Value, Value: filled}
			}
			commands = append(commands, other)
			continue
		}
		if r.vars == nil {
			r.vars = map[string]string{}
		}
		if keep {
			r.vars[a.Name.Value] = value
		}
		commands = append(commands, Command{Kind: Assign, Text: other.Text, Name: a.Name.Value, Value: value})
	}
	return commands
}

func (r *Reader) call(c Command, s *syntax.Stmt, call *syntax.CallExpr, stdin string) []Command {
	env := r.assignments(c, call.Assigns, len(call.Args) == 0)
	if len(call.Args) == 0 {
		return env
	}
	var words []string
	known := true
	for _, w := range call.Args {
		word, ok := r.word(w)
		known = known && ok
		if name, value, isVar := strings.Cut(word, "="); len(words) == 0 && isVar && syntax.ValidName(name) {
			env = append(env, Command{Kind: Assign, Text: c.Text, Name: name, Value: value})
		} else if len(words) > 0 || (word != "env" && word != "sudo") {
			words = append(words, word)
		}
	}
	if len(words) == 0 {
		return []Command{c}
	}
	output, writes := "", Write
	for _, redirect := range s.Redirs {
		word, ok := r.word(redirect.Word)
		switch {
		case redirect.Op == syntax.WordHdoc:
			stdin, known = word+"\n", known && ok
		case redirect.Op == syntax.RdrIn:
			known = false
		case redirect.N != nil || word == "/dev/null" || !ok:
		case redirect.Op == syntax.RdrOut:
			output = word
		case redirect.Op == syntax.AppOut:
			output, writes = word, Append
		}
	}
	program, args := words[0], words[1:]
	isTerraform := programRE().MatchString(path.Base(strings.ReplaceAll(program, `\`, "/")))
	switch {
	case !known:
	case isTerraform && subcommandRE().MatchString(Run(args...).Subcommand()):
		c.Kind, c.Args, c.Env, c.Stdin, c.MayFail = Terraform, args, env, stdin, s.Negated
	case isTerraform && !slices.ContainsFunc(args, func(a string) bool { return !strings.HasPrefix(a, "-") }):
		return nil // -version or -help
	case program == "cd" && len(args) == 1:
		c.Kind, c.Name = Chdir, args[0]
	case program == "tee" && len(args) == 1 && stdin != "":
		c.Kind, c.Name, c.Value = Write, args[0], stdin
	case program == "cat" && len(args) == 0:
		c.Value = stdin
	case program == "echo" && len(args) > 0 && !strings.HasPrefix(args[0], "-"):
		c.Value = strings.Join(args, " ") + "\n"
	}
	if c.Kind == Other && output != "" && c.Value != "" {
		c.Kind, c.Name = writes, output
	}
	if !known && isTerraform && !r.fills {
		if filled := (&Reader{r.vars, true}).call(c, s, call, stdin); len(filled) == 1 && filled[0].Kind == Terraform {
			c.Filled = &filled[0]
		}
	}
	c.HasEffect = c.Kind == Other && (isTerraform || output != "" || hasEffectRE().MatchString(program))
	c.Essential = c.Kind == Other && isTerraform && actsRE().MatchString(c.Text)
	c.MayRunTerraform = c.Kind == Other && wrapperRE().MatchString(program)
	startsConfig := program == "touch" && !slices.ContainsFunc(args, func(a string) bool { return path.Ext(a) != ".tf" })
	c.SetsUp = c.Kind == Other && !startsConfig && (c.MayRunTerraform || output != "" || setsUpRE().MatchString(program))
	return []Command{c}
}

// word returns a word's value, unless that depends on something that the text does not give.
func (r *Reader) word(w *syntax.Word) (value string, ok bool) {
	if w == nil {
		return "", true
	}
	return r.parts(w.Parts, escapeRE())
}

// parts leaves a backslash before a letter in place, since that is a path on Windows.
func (r *Reader) parts(parts []syntax.WordPart, escapes *regexp.Regexp) (string, bool) {
	var b strings.Builder
	for _, part := range parts {
		value, ok := "", false
		switch part := part.(type) {
		case *syntax.Lit:
			value, ok = escapes.ReplaceAllStringFunc(part.Value, func(s string) string { return strings.TrimSuffix(s[1:], "\n") }), true
		case *syntax.SglQuoted:
			value, ok = part.Value, !part.Dollar
		case *syntax.DblQuoted:
			value, ok = r.parts(part.Parts, quotedEscRE())
		case *syntax.ParamExp:
			// Anything longer than ${NAME} has an operator.
			if part.Param != nil && int(part.End().Offset()-part.Pos().Offset()) <= len(part.Param.Value)+len("${}") &&
				!part.Length && !part.Excl {
				value, ok = r.vars[part.Param.Value]
			}
		}
		if !ok && r.fills {
			value, ok = madeUp(part), true
		}
		b.WriteString(value)
		if !ok || b.Len() > maxCommand {
			return "", false
		}
	}
	return b.String(), true
}

// madeUp returns a value for a substitution, in the form that its last word implies, as in $(uuidgen) or $VPC_ID.
func madeUp(part syntax.WordPart) string {
	var written strings.Builder
	_ = syntax.NewPrinter().Print(&written, part) // it was parsed
	words := strings.FieldsFunc(strings.ToLower(written.String()), func(r rune) bool { return r != '_' && (r < 'a' || r > 'z') })
	name := strings.TrimSuffix(strings.Join(words[max(0, len(words)-1):], ""), "gen")
	return standin.MadeUp(cty.String, standin.Spot{Name: name}).AsString()
}
