//go:build compat

package compat

import (
	"go/types"
	"slices"
	"strings"
	"testing"

	"golang.org/x/exp/apidiff"
	"golang.org/x/tools/go/packages"

	"tenure.dev/tenure/test/internal/testbed"
)

func TestGoAPI(t *testing.T) {
	forEachRelease(t, func(t *testing.T, released, today testbed.Build) {
		for _, change := range incompatibleChanges(t, released.Dir, today.Dir) {
			t.Error(change)
		}
	})
}

// incompatibleChanges compares the exported API of two trees of the module.
func incompatibleChanges(t *testing.T, oldDir, newDir string) []string {
	t.Helper()
	before, after := publicPackages(t, oldDir), publicPackages(t, newDir)
	followAliases(before, after)
	report := apidiff.ModuleChanges(&apidiff.Module{Path: module, Packages: before}, &apidiff.Module{Path: module, Packages: after})
	var messages []string
	for _, change := range report.Changes {
		if !change.Compatible {
			messages = append(messages, change.Message)
		}
	}
	slices.Sort(messages)
	return messages
}

// publicPackages returns the packages that another module can import, tests aside.
func publicPackages(t *testing.T, dir string) []*types.Package {
	t.Helper()
	// Listing first saves compiling the programs and the tests' helpers.
	listed := strings.Fields(succeed(t, dir, "go", "list", "-f", `{{if and .GoFiles (ne .Name "main")}}{{.ImportPath}}{{end}}`, "./..."))
	listed = slices.DeleteFunc(listed, func(path string) bool { return isInternal(path) || strings.HasPrefix(path, module+"/test/") })
	if len(listed) == 0 {
		t.Fatalf("%s has no public package", dir)
	}
	loaded, err := packages.Load(&packages.Config{Context: t.Context(), Dir: dir, Mode: packages.NeedName | packages.NeedImports | packages.NeedTypes}, listed...)
	must(t, err)
	var public []*types.Package
	for _, p := range loaded {
		if len(p.Errors) > 0 {
			t.Fatalf("loading %s in %s: %v", p.PkgPath, dir, p.Errors)
		}
		public = append(public, p.Types)
	}
	slices.SortFunc(public, func(a, b *types.Package) int { return strings.Compare(a.Path(), b.Path()) })
	return public
}

func isInternal(path string) bool { return strings.Contains(path+"/", "/internal/") }

// followAliases makes each type look declared where the release's users know it.
// apidiff takes a type that has moved to another package for a different one,
// alias or not, and does not look at its fields and methods.
func followAliases(before, after []*types.Package) {
	for _, old := range before {
		i := slices.IndexFunc(after, func(p *types.Package) bool { return p.Path() == old.Path() })
		for _, name := range old.Scope().Names() {
			was := declaration(old, name)
			if was != nil && isInternal(was.Pkg().Path()) {
				redeclare(was, old, name)
			}
			if was == nil || was.Pkg() != old || was.Name() != name || i < 0 {
				continue
			}
			if is := declaration(after[i], name); is != nil && is.Pkg() != after[i] {
				redeclare(is, after[i], name)
			}
		}
	}
}

// declaration returns the type of this module that an exported name stands for, or nil.
func declaration(p *types.Package, name string) *types.TypeName {
	if object, ok := p.Scope().Lookup(name).(*types.TypeName); ok && object.Exported() {
		named, ok := types.Unalias(object.Type()).(*types.Named)
		if ok && named.Obj().Pkg() != nil && strings.HasPrefix(named.Obj().Pkg().Path(), module+"/") {
			return named.Obj()
		}
	}
	return nil
}

// redeclare overwrites the name in place, so that every signature which mentions the type follows.
func redeclare(object *types.TypeName, p *types.Package, name string) {
	*object = *types.NewTypeName(object.Pos(), p, name, object.Type())
}
