// Package skills holds the guidance for coding agents. It is both an Agent Skill and the prompt of tfrepro mcp.
package skills

import (
	_ "embed"
	"strings"
)

//go:embed tfrepro-triage/SKILL.md
var triage string

// Triage returns the guidance for one issue, without the skill's front matter.
func Triage() string {
	_, body, _ := strings.Cut(strings.ReplaceAll(triage, "\r\n", "\n"), "\n---\n")
	return strings.TrimSpace(body)
}
