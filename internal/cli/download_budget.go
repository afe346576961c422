package cli

import (
	"errors"
	"strings"
	"unicode"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/tfrepro/tfrepro/internal/bisect"
	"github.com/tfrepro/tfrepro/internal/store"
)

// A downloadBudget is the flag of a command that searches among releases.
type downloadBudget struct {
	text string
	// budget is nil if the flag was not given.
	budget *store.Budget
}

func (d *downloadBudget) register(cmd *cobra.Command) {
	cmd.Flags().Var(d, "download-budget",
		"download releases of at most `SIZE` on disk, such as 500MB, 0 or unlimited (default "+humanize.Bytes(bisect.DefaultBudget)+")")
}

func (d *downloadBudget) String() string { return d.text }

func (d *downloadBudget) Type() string { return "size" }

func (d *downloadBudget) Set(text string) error {
	size, err := humanize.ParseBytes(text)
	switch {
	case strings.EqualFold(text, "unlimited"):
		size = store.Unlimited
	// A bare 4 is hardly meant as four bytes.
	case err != nil, size > 0 && !strings.ContainsFunc(text, unicode.IsLetter):
		return errors.New("not a size; write one like 500MB or 4GB, or 0, or unlimited")
	}
	d.text, d.budget = text, store.NewBudget(int64(min(size, store.Unlimited)))
	return nil
}
