package fsx

// Exe is the ending of a program's file name.
const Exe = ".exe"

func holdForks() (release func()) { return func() {} }

func changeTime(string) string { return "" }
