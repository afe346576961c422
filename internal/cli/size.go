package cli

import (
	"errors"
	"strings"
	"unicode"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/tfrepro/tfrepro/internal/bisect"
	"github.com/tfrepro/tfrepro/internal/store"
	"github.com/tfrepro/tfrepro/internal/text"
)

// A size is a flag that takes a number of bytes.
type size struct {
	text  string
	bytes int64
}

func (s *size) String() string { return s.text }

func (s *size) Type() string { return "size" }

func (s *size) Set(text string) error {
	bytes, err := humanize.ParseBytes(text)
	switch {
	case strings.EqualFold(text, "unlimited"):
		bytes = store.Unlimited
	// A bare 4 is hardly meant as four bytes.
	case err != nil, bytes > 0 && !strings.ContainsFunc(text, unicode.IsLetter):
		return errors.New("not a size; write one like 500MB or 4GB, or 0, or unlimited")
	}
	s.text, s.bytes = text, int64(min(bytes, store.Unlimited))
	return nil
}

// A downloadBudget is the flag of a command that searches among releases.
type downloadBudget struct {
	size
	// budget is nil if the flag was not given.
	budget *store.Budget
}

func (d *downloadBudget) register(cmd *cobra.Command) {
	cmd.Flags().Var(d, "download-budget",
		"download releases of at most `SIZE` on disk, such as 500MB, 0 or unlimited (default "+text.Size(bisect.DefaultBudget)+")")
}

func (d *downloadBudget) Set(text string) error {
	err := d.size.Set(text)
	d.budget = store.NewBudget(d.bytes)
	return err
}
