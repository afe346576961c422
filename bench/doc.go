// Package bench measures the tfrepro command beside what it replaces. It holds only benchmarks,
// which run on Linux; "make bench" runs them, and docs/performance.md has the method and the figures.
package bench
