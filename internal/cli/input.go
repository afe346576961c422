package cli

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tfrepro/tfrepro/internal/intake"
	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/text"
)

// maxSchema is several times the schema of the largest providers.
const maxSchema = 256 << 20

// inputFlags say how import, diff and triage read a report or a project.
type inputFlags struct {
	intake.Options
	reported, schema string
	// folderFlags are those that registerFolder added.
	folderFlags *pflag.FlagSet
}

// registerFolder adds the flags that say how a folder or a zip is copied. usualSchema is the default of --schema.
func (f *inputFlags) registerFolder(cmd *cobra.Command, usualSchema string) {
	flags := pflag.NewFlagSet("folder", pflag.ContinueOnError)
	flags.StringVar(&f.schema, "schema", usualSchema,
		"the stand-ins' types: auto asks the providers, none infers them, and a `FILE` holds the output of terraform providers schema -json")
	flags.BoolVar(&f.FetchModules, "fetch-modules", false, "copy the modules of the public registry, so that no run needs the network (triage always does)")
	flags.BoolVar(&f.Project.State, "include-state", false, "take a project's state: its local state, or the one pulled state file in it")
	flags.StringVar(&f.Project.StateFile, "state", "", "start a project's selected workspace from the state in `FILE`, as terraform state pull prints it")
	flags.BoolVar(&f.Project.Keys, "include-keys", false, "take the key files that a project's configuration reads")
	flags.BoolVar(&f.Project.Env, "include-env", false, "take the values that TF_VAR_ variables of your environment give a project")
	flags.StringArrayVar(&f.Project.Include, "include", nil, "also take a project's files that match `GLOB`, whatever they are; may be repeated")
	flags.BoolVar(&f.Project.RunProvisioners, "run-provisioners", false, "let a project's provisioners run, and not only print their commands")
	cmd.Flags().AddFlagSet(flags)
	f.folderFlags = flags
}

// schemaFile returns the file that --schema names, or "".
func (f *inputFlags) schemaFile() string {
	if f.schema == "auto" || f.schema == "none" {
		return ""
	}
	return f.schema
}

// fill checks the flags, and fills in the options that come from files and the environment.
func (f *inputFlags) fill() (err error) {
	if f.reported != "" {
		if f.Reported, err = release.Parse(f.reported); err != nil {
			return fmt.Errorf("--reported: %w", err)
		}
	}
	f.API, f.Token, f.RealSchemas = os.Getenv("GITHUB_API_URL"), os.Getenv("GITHUB_TOKEN"), f.schema == "auto"
	f.Project.Environ = os.Environ()
	if f.schemaFile() == "" {
		return nil
	}
	file, err := os.Open(f.schema)
	if err != nil {
		return fmt.Errorf("--schema: %w", err)
	}
	defer file.Close()
	if f.Schema, err = text.ReadLimited(file, maxSchema, "a schema"); err != nil {
		return fmt.Errorf("%s: %w", f.schema, err)
	}
	return nil
}
