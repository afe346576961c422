package cli

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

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
}

// registerSchema adds --schema, with a default.
func (f *inputFlags) registerSchema(cmd *cobra.Command, usual string) {
	cmd.Flags().StringVar(&f.schema, "schema", usual,
		"the stand-ins' types: auto asks the providers, none infers them, and a `FILE` holds the output of terraform providers schema -json")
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
