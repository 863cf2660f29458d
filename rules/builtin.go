package rules

import (
	"embed"
	"errors"
	"io/fs"
	"sync"

	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"tenure.dev/tenure/rules/source"
)

//go:embed *.yaml companion/karmada.yaml
var builtinFiles embed.FS

// builtins are the rules of the files in this folder, by name.
var builtins = sync.OnceValue(func() map[string]Rule { return shipped("*.yaml") })

// shipped parses files that are part of the binary, and so have no faults.
func shipped(pattern string) map[string]Rule {
	names, err := fs.Glob(builtinFiles, pattern)
	utilruntime.Must(err)
	var p parser
	for _, name := range names {
		data, err := builtinFiles.ReadFile(name)
		utilruntime.Must(err)
		p.file(source.File{Name: "rules/" + name, Data: data})
	}
	utilruntime.Must(errors.Join(p.errs...))
	byName := map[string]Rule{}
	for _, r := range p.rules {
		r.Builtin = true
		byName[r.Name] = r
	}
	return byName
}
