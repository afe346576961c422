package text

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Regexp is regexp.MustCompile for a package's variables. It compiles at the first use: this program
// is started anew as a stand-in several times in each Terraform command, and needs hardly any pattern then.
//
// Under go test it compiles at once, so that a faulty pattern fails the tests even if none of them uses it.
func Regexp(pattern string) func() *regexp.Regexp {
	compiled := sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
	if slices.ContainsFunc(os.Args, func(arg string) bool { return strings.HasPrefix(arg, "-test.") }) {
		compiled()
	}
	return compiled
}
