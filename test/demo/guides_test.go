//go:build guides

package main

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

var (
	shellBlock = regexp.MustCompile("(?s)```sh\n(.*?)```")
	exitsOne   = regexp.MustCompile(`(?m)^(.*?) +# exits 1$`)
)

// TestGuides pastes the commands of the manual into a shell, on one demo. The pages of a row share the shell.
// Those that need the chart's hub are in test/chart.
func TestGuides(t *testing.T) {
	export := startDemo(t)
	for _, pages := range [][]string{
		{"charts"}, {"overrides"}, {"rollouts"}, {"failover"}, {"drain"}, {"changing-a-rule"}, {"troubleshooting"},
	} {
		t.Run(strings.Join(pages, "-"), func(t *testing.T) {
			home := t.TempDir()
			script := export + "\ntrap 'kill $(jobs -p) 2>/dev/null || true; wait' EXIT\n"
			for _, page := range pages {
				text, err := os.ReadFile("../../docs/" + page + ".md")
				blocks := shellBlock.FindAllStringSubmatch(string(text), -1)
				if len(blocks) == 0 {
					t.Fatalf("%s has no commands: %v", page, err)
				}
				for _, block := range blocks {
					script += exitsOne.ReplaceAllString(strings.ReplaceAll(block[1], "/tmp/", home+"/"), `$1 && exit 1 || test $$? = 1`)
				}
			}
			shell := exec.CommandContext(t.Context(), "bash", "-evc", script)
			shell.Dir, shell.Env = "../..", []string{"HOME=" + home, "PATH=" + os.Getenv("PATH")}
			out, err := shell.CombinedOutput()
			if t.Log(string(out)); err != nil {
				t.Error(err)
			}
		})
	}
}

// startDemo returns the line that the demo asks to be pasted.
func startDemo(t *testing.T) string {
	printed, out := io.Pipe()
	ended := make(chan error, 1)
	go func() {
		ended <- run(t.Context(), out)
		_ = out.Close()
	}()
	t.Cleanup(func() {
		if err := <-ended; err != nil {
			t.Error(err)
		}
	})
	for lines := bufio.NewScanner(printed); lines.Scan(); {
		if strings.Contains(lines.Text(), "export ") {
			go io.Copy(io.Discard, printed) //nolint:errcheck // Nobody reads the rest.
			return lines.Text()
		}
	}
	t.Fatal("the demo did not start")
	return ""
}
