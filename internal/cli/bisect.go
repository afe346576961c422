package cli

import "github.com/spf13/cobra"

func bisectCommand() *cobra.Command { return &cobra.Command{Use: "bisect"} }
