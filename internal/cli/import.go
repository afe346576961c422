package cli

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/tfrepro/tfrepro/internal/intake"
	"github.com/tfrepro/tfrepro/internal/intake/github"
	"github.com/tfrepro/tfrepro/internal/proc"
	"github.com/tfrepro/tfrepro/internal/progress"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/store"
	"github.com/tfrepro/tfrepro/internal/text"
)

type importOptions struct {
	inputFlags
	output    string
	noSandbox bool
}

func importCommand() *cobra.Command {
	var o importOptions
	cmd := &cobra.Command{
		Use:   "import FILE|DIR|ZIP|URL|- -o FILE",
		Short: "Draft a scenario from a bug report or a project folder",
		Long: `Import drafts a scenario from a bug report (Markdown, the JSON of gh issue
view, or an issue's address) or from a project (a folder or a zip). Providers
that need an account become stand-ins, and state becomes local. It runs nothing
of its input, and the draft runs only in the sandbox. What it had to guess or
could not find is a comment in the draft and a line on stderr.

GITHUB_TOKEN is sent to GitHub's API only; GITHUB_API_URL names another API.`,
		Example: `  gh issue view 36106 --json title,body,url | tfrepro import - -o bug.txtar
  tfrepro import ./infra -o bug.txtar --reported 1.10.0 --schema auto \
    --step 'plan -var-file=prod.tfvars' --symptom 'Invalid for_each argument'
  tfrepro import repro.zip -o bug.txtar --schema schema.json --include-state`,
		Args: arguments(1, 1, "one file, folder, zip or issue address, or - for standard input"),
		RunE: o.run,
	}
	flags := cmd.Flags()
	flags.StringVarP(&o.output, "output", "o", "", "write the scenario to `FILE`, or with - to standard output")
	flags.StringArrayVar(&o.Steps, "step", nil, "a terraform `COMMAND`, an export or a cd, as typed in a shell; repeat it for each step")
	flags.StringArrayVar(&o.Symptoms, "symptom", nil, "a `REGEXP` for what the bug prints, or <crash> or <hang>; may be repeated")
	flags.StringVar(&o.reported, "reported", "", "the `RELEASE` that the bug was seen on")
	flags.StringVar(&o.Title, "title", "", "the scenario's `TITLE`")
	o.registerFolder(cmd, "none")
	flags.BoolVar(&o.noSandbox, "no-sandbox", false, "let --schema auto start providers as you, with your files and your network")
	return cmd
}

func (o *importOptions) run(cmd *cobra.Command, args []string) error {
	if err := o.complete(args[0]); err != nil {
		return err
	}
	imported, err := o.read(cmd, args[0])
	if errors.Is(err, github.ErrUnreachable) {
		return &result.Refusal{Err: err}
	} else if err != nil {
		return err
	}
	if o.output == "-" {
		_, err = cmd.OutOrStdout().Write(imported.Scenario.Format())
	} else if err = checkOutput(o.output, imported.Read...); err == nil {
		err = writeScenario(cmd.ErrOrStderr(), o.output, imported.Scenario)
	}
	if err != nil {
		return err
	}
	display := progress.New(cmd.ErrOrStderr())
	for _, note := range imported.Notes {
		display.Note("%s", note)
	}
	if o.output != "-" {
		fmt.Fprintf(cmd.ErrOrStderr(), "wrote %s with %s; read it, then: tfrepro run %s\n",
			o.output, text.Count(len(imported.Scenario.Files), "file"), text.ShellQuote(o.output))
	}
	return nil
}

// read drafts the scenario, with the sources of providers at hand.
func (o *importOptions) read(cmd *cobra.Command, source string) (intake.Result, error) {
	config, err := store.ConfigFromEnv()
	if err != nil && (o.RealSchemas || o.FetchModules) {
		return intake.Result{}, err
	} else if err == nil { // a plain import can do without a cache
		config.Unconfined = o.noSandbox
		config.Progress = progress.New(cmd.ErrOrStderr())
		defer config.Progress.Stop()
		var session proc.Session
		defer session.Close()
		o.Store = store.Open(config, &session)
		defer o.Store.Close()
		if _, err := o.Store.Registry(false); err != nil && o.FetchModules {
			return intake.Result{}, fmt.Errorf("--fetch-modules: %w", err)
		}
	}
	return intake.Import(cmd.Context(), source, cmd.InOrStdin(), o.Options)
}

// complete checks the flags, and fills in the options that come from files and the environment.
func (o *importOptions) complete(source string) error {
	if o.output == "" {
		return errors.New("import needs -o FILE, the scenario to write; -o - prints it")
	}
	if o.output != "-" {
		if err := checkOutput(o.output, source, o.schemaFile(), o.Project.StateFile); err != nil {
			return err
		}
		if in, err := os.Stdin.Stat(); source == "-" && err == nil && in.Mode().IsRegular() {
			if out, err := os.Stat(o.output); err == nil && os.SameFile(in, out) {
				return fmt.Errorf("the output %s is the input; name another file", o.output)
			}
		}
	}
	return o.fill()
}
