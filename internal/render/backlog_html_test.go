package render

import (
	"fmt"
	"io"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/tfrepro/tfrepro/internal/result"
)

// backlogPage has 200 reports, which are fixed, still there, duplicates of the one before, and questions in turn, and one that failed.
func backlogPage(w io.Writer) error {
	old, newest := build("1.10.0"), build("1.15.5")
	b := result.Backlog{Reports: []result.Report{{Name: "a b#?%:", Title: hostile, Address: "javascript:alert(1)", Error: hostile}}}
	b.Reports[0].Files = []string{"a b#?%:/reply.md", "../outside", "//example.com/x"}
	for i := range 200 {
		name := fmt.Sprint(100 + i)
		r := result.Report{Name: name, Title: "A report with a title that is long enough to take several lines of a phone", Address: "https://example.com/issues/" + name}
		r.Outcome, r.Questions, r.Files = result.NeedsInformation, []string{"Which release?"}, []string{name + "/reply.md"}
		if i%4 < 3 {
			r.Outcome, r.Questions, r.On, r.Message, r.Files = result.Reproduced, nil, old, "panic: boom "+name, append(r.Files, name+"/bug.txtar")
			r.Newest = []result.Sighted{{Release: newest, Verdict: []result.Verdict{result.OK, result.Bug, result.Bug}[i%4]}}
			r.Verdicts, r.Fingerprints.Failure = []result.Sighted{{Release: old, Verdict: result.Bug}, r.Newest[0]}, fmt.Sprint(i/4, i%4 > 0)
		}
		b.Reports = append(b.Reports, r)
	}
	b.Sort()
	return BacklogHTML(w, b)
}

const chips = `$$(".chips span").map(c => c.textContent).join("|")`

func TestABacklogByPileAndByRelease(t *testing.T) {
	p := browse(t, desktop, backlogPage)
	p.check(chips, "All 201|Fixed, so close it 50|Still there 50|A duplicate 50|May be meant 0|Ask the reporter 50|Could not tell 1")
	p.check(`$$(".count").map(c => c.ariaLabel)`, "150 bugs on 1.10.0,100 bugs on 1.15.5")
	p.check(chips, "All 100|Fixed, so close it 0|Still there 50|A duplicate 50|May be meant 0|Ask the reporter 0|Could not tell 0", click(`[aria-label="100 bugs on 1.15.5"]`))
	p.check(`[location.hash, $("#shown").innerText, `+shown(".group")+`]`, "#release=1.15.5&show=bug&group=duplicate,50 of 201 reports,A duplicate (50)", click("[value=duplicate] + span"))
	p.check(shownRows, "106", search("boom 106"))
	p.check(`$$("[data-name='106'] a").map(a => a.getAttribute("href"))`, "https://example.com/issues/106,./106/,./106/reply.md,./106/bug.txtar")
	p.check(`$("#content").firstChild.textContent`, "A duplicate. It fails in the same way and on the same releases as 105. 1.15.5 has it.", click("[data-name='106'] .name"))
	p.check(`[`+opened+`, $("#content a").parentNode.textContent]`, "105,Its duplicates: 106", click("#content a"))
	p.check(`[`+opened+`, `+shownRows+`]`, "106,106", back)

	p.check(shownRows, "a b#?%:", p.visit("group=could-not-tell"))
	p.check(`$$("#about a, #content a").map(a => a.getAttribute("href"))`, "./a%20b%23%3F%25:/,./a%20b%23%3F%25:/reply.md,./a%20b%23%3F%25:/reply.md", click("[data-group=could-not-tell] .name"))
	p.check(`[$(".reason").textContent, `+isInert+`]`, hostile+",true")
}

func TestABacklogWithKeysOnAPhone(t *testing.T) {
	p := browse(t, phone, backlogPage)
	p.check(`[location.hash, `+fitsAPhone+`]`, "#group=still-there,true", press(kb.Tab+kb.ArrowRight+kb.ArrowRight))
	p.do(press(kb.Tab+kb.Tab+kb.Tab+kb.Tab), press(kb.End, chromedp.ModifierCtrl))
	p.check(`[`+focused+`, `+inView("document.activeElement")+`, `+inView(`$("[data-name='297'] .name")`)+`]`, "bug.txtar of 297,true,true", press(kb.End))
	p.check(`[`+focused+`, `+inView("document.activeElement")+`, `+inView(`$(".release")`)+`]`, "297 on 1.10.0: bug,true,true", press(kb.Home+kb.ArrowRight))
	p.check(`[`+opened+`, `+inView(`$("dialog")`)+`]`, "297 on 1.10.0: bug,true", press(kb.Enter))
	p.check(opened, "293", press(kb.Escape+kb.Home+kb.Enter+kb.ArrowLeft)) // the next one that the filter shows
}

func TestEmptyPages(t *testing.T) {
	p := browse(t, desktop, func(w io.Writer) error { return BacklogHTML(w, result.Backlog{}) })
	p.check(`$("#shown").innerText`, "0 reports")
	p = browse(t, desktop, func(w io.Writer) error { return HTML(w, nil, nil) })
	p.check(`$("#shown").innerText`, "0 scenarios")
}
