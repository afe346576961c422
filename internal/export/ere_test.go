package export

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/testenv"
)

// awk runs a program with the functions of text.awk, and returns what it prints and its status.
func awk(t *testing.T, program, input string, variables ...string) (string, int) {
	t.Helper()
	library, err := runtimeFiles.ReadFile("runtime/text.awk")
	if err != nil {
		t.Fatal(err)
	}
	var args []string
	for _, v := range variables {
		args = append(args, "-v", v)
	}
	needShell(t)
	cmd := exec.Command(testenv.Program(t, "awk"), append(args, string(library)+program)...)
	cmd.Env, cmd.Stdin = append(os.Environ(), "LC_ALL=C"), strings.NewReader(input+"\x01")
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return string(out), cmd.ProcessState.ExitCode()
}

func TestPatternsMatchAsInGo(t *testing.T) {
	atoms := []string{
		"a", "b", "ab", " ", "é", "│", `\.`, `\[`, `\]`, `\\`, `\^`, `\$`, `\{`,
		`\}`, `\(`, `\|`, "-", "/", "&", `"`, `\n`, ".", ".", "(?s:.)",
		`\s`, `\S`, `\d`, `\w`, `\W`, "[^a]", `[^\]]`, `[\]\\^-]`, `[\^-]`,
		`[\[.]`, "[aé]", "[Z-a]", "(a|ab)", "(|b)", "(?i:k)", "(^|b)", "(a|$)",
		"^", "$", `\b`, `\A`, `\z`,
	}
	repeats := []string{"", "", "", "", "*", "+", "?", "*?", "{2}", "{1,3}"}
	letters := []string{
		"a", "a", "b", "b", " ", "\n", "é", "│", ".", "[", "]",
		`\`, "^", "$", "{", "}", "(", "|", "-", "1", "K", "_", "/", "&", `"`,
	}
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(from []string) string { return from[random.IntN(len(from))] }
	texts := []string{""}
	for len(texts) < 400 {
		s := ""
		for range 1 + random.IntN(6) {
			s += pick(letters[:6+random.IntN(len(letters)-5)])
		}
		texts = append(texts, s)
	}
	const each = `END { n = split(text, t, "[\002]"); for (i = 1; i <= n; i++) printf "%%d ", %s }`
	translated, counted := 0, 0
	for range 500 {
		pattern := "(?m)"
		for range 1 + random.IntN(3) {
			pattern += pick(atoms) + pick(repeats)
		}
		re := regexp.MustCompile(pattern)
		compare := func(ere, expression string, want func(string) int) {
			out, _ := awk(t, fmt.Sprintf(each, expression), strings.Join(texts, "\x02"), "re="+ere)
			got := strings.Fields(out)
			for i, s := range texts {
				if len(got) != len(texts) || got[i] != fmt.Sprint(want(s)) {
					t.Errorf("%s as %s on %q: %s is not %d (%.60q)", pattern, ere, s, expression, want(s), out)
					return
				}
			}
		}
		if ere, err := toERE(pattern); err == nil {
			translated++
			compare(ere, "(t[i] ~ re)", func(s string) int { return len(re.FindAllString(s, 1)) })
		}
		if ere, err := toCountingERE(pattern); err == nil {
			counted++
			compare(ere, "count_matches(t[i], re)", func(s string) int { return len(re.FindAllString(s, -1)) })
		}
	}
	if translated < 350 || counted < 100 {
		t.Errorf("only %d patterns were translated, and %d for counting", translated, counted)
	}
}

func TestPatternsThatAreRefused(t *testing.T) {
	for pattern, want := range map[string]string{
		`a\Bb`: `\B`, `.\b.`: `\b`, `(?m)\s*^a`: "anchor", `\pL`: "Unicode", `[^│]`: "Unicode", `\x00`: "NUL", `\w{1000}`: "too long",
	} {
		if ere, err := toERE(pattern); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("toERE(%q) = %.40q, %v; want an error about %s", pattern, ere, err, want)
		}
	}
	for pattern, want := range map[string]string{
		`a*`: "empty", `a\sb`: "line break", `a.*?b`: "different places", `a|ab`: "different places",
	} {
		if ere, err := toCountingERE(pattern); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("toCountingERE(%q) = %q, %v; want an error about %s", pattern, ere, err, want)
		}
	}
}

func TestReleaseSetsAdmitAsInGo(t *testing.T) {
	program, err := runtimeFiles.ReadFile("runtime/release.awk")
	if err != nil {
		t.Fatal(err)
	}
	versions := strings.Fields("0.12.0 0.15.4 1.3.9 1.4.0-alpha20221109 1.4.0-beta2 1.4.0-beta10 1.4.0-rc1 1.4.0 1.4.1-dev 1.4.1 1.4.3 1.5.0-dev 1.5.7 1.10.0 2.0.0")
	for _, text := range []string{
		">= 1.4", "> 1.4.0, <= 1.4.3", "1.4", "~> 1.3", "!= 1.4.1", "1.4.0-beta2..1.4",
		"> 1.4.0-beta2", "1.4.0-rc1,1.5.7", "< 1.4 || tofu >= 1.10", "tofu", "all", "> 1.4.x",
	} {
		set, err := release.ParseSet(text)
		if err != nil {
			t.Fatal(err)
		}
		test, err := releaseTest(set)
		if err != nil {
			t.Fatal(err)
		}
		for _, version := range versions {
			for _, product := range []string{"Terraform", "OpenTofu"} {
				out, status := awk(t, string(program), "", "spans="+strings.TrimPrefix(test, "release_in"),
					"product="+product, "version="+version)
				if want := set.Admits(release.MustParse(product + " " + version)); status != map[bool]int{true: 10, false: 11}[want] {
					t.Errorf("%q as %q on %s %s: status %d, want %t %s", text, test, product, version, status, want, out)
				}
			}
		}
	}
}
