// Package docs holds the manual, so that tfrepro mcp can serve it.
package docs

import "embed"

// Files are the pages of the manual.
//
//go:embed *.md guides/*.md
var Files embed.FS
