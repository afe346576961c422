package intake_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tfrepro/tfrepro/internal/intake"
)

// BenchmarkText shows that the time grows in proportion: the rate is the same at each size.
func BenchmarkText(b *testing.B) {
	for _, resources := range []int{20, 200, 2000} {
		var text strings.Builder
		text.WriteString("### Terraform Configuration Files\n\n```hcl\n")
		for i := range resources {
			fmt.Fprintf(&text, "resource \"aws_subnet\" \"s%d\" {\n  vpc_id = aws_subnet.s%d.arn\n  tags = { Name = \"s\" }\n}\n\n", i, i/2)
		}
		text.WriteString("```\n\n### Debug Output\n\n```\n")
		text.WriteString(strings.Repeat("2025-01-01T00:00:00.000Z [TRACE] vertex \"aws_subnet.s\": visit complete\n", 10*resources))
		text.WriteString("Error: Cycle\n```\n")
		b.Run(fmt.Sprintf("%dKiB", text.Len()>>10), func(b *testing.B) {
			b.SetBytes(int64(text.Len()))
			for b.Loop() {
				mustImport(b, text.String(), intake.Options{})
			}
		})
	}
}
