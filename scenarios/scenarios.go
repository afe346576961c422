// Package scenarios is the corpus: one file for each known bug of Terraform or OpenTofu. Its test runs
// them on a matrix of real releases, and triage looks for a report's bug among them.
package scenarios

import "embed"

// Files holds the scenarios, in one folder for each topic.
//
//go:embed */*.txtar
var Files embed.FS
