package standin

import (
	"fmt"

	"github.com/tfrepro/tfrepro/internal/text"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

var numberRE = text.Regexp(`(\d+)(?:\.(\d+))?(?:\.(\d+))?(-[\w.]+)?`)

// Versions returns the versions under which to install the stand-in: the declared one, or else
// whatever meets the configuration's constraints.
func (p *Provider) Versions(constraints []string) []string {
	if p.version != "" {
		return []string{p.version}
	}
	var candidates []string
	for _, c := range constraints {
		for _, m := range numberRE().FindAllStringSubmatch(c, -1) {
			var n [3]int
			for i := range n {
				_, _ = fmt.Sscan(m[i+1], &n[i]) // a missing number is 0
			}
			candidates = append(candidates, fmt.Sprintf("%d.%d.%d%s", n[0], n[1], n[2], m[4]), fmt.Sprintf("%d.%d.%d", n[0], n[1], n[2]+1))
		}
	}
	if chosen, _ := tfconfig.ChooseVersions(append(candidates, "1.0.0", "0.0.1"), constraints); len(chosen) > 0 {
		return chosen
	}
	return []string{"1.0.0"}
}
