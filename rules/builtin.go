package rules

import (
	"embed"
	"errors"
	"sync"

	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"tenure.dev/tenure/rules/source"
)

//go:embed *.yaml
var builtinFiles embed.FS

// builtins are the rules of those files, by name.
var builtins = sync.OnceValue(func() map[string]Rule {
	entries, err := builtinFiles.ReadDir(".")
	utilruntime.Must(err)
	var files []source.File
	for _, entry := range entries {
		data, err := builtinFiles.ReadFile(entry.Name())
		utilruntime.Must(err)
		files = append(files, source.File{Name: "rules/" + entry.Name(), Data: data})
	}
	return shipped(files...)
})

// shipped parses files that are part of the binary, and so have no faults.
func shipped(files ...source.File) map[string]Rule {
	var p parser
	for _, file := range files {
		p.file(file)
	}
	utilruntime.Must(errors.Join(p.errs...))
	byName := map[string]Rule{}
	for _, r := range p.rules {
		r.Builtin = true
		byName[r.Name] = r
	}
	return byName
}
