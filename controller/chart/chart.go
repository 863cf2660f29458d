// Package chart makes Tenure's Helm chart. The folder helm has its templates, and the controller's
// own manifests are added from package install, so the chart and tenure install cannot drift apart.
//
// The images of etcd and Kubernetes have no shell. What the chart's hub needs beyond them is in the packages keys and backup.
package chart

import (
	"archive/tar"
	"compress/gzip"
	"embed"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"strings"

	utilversion "k8s.io/apimachinery/pkg/util/version"
	"sigs.k8s.io/yaml"

	"tenure.dev/tenure/controller/install"
)

const name = "tenure"

//go:embed all:helm
var sources embed.FS

// Package writes the chart of one version of Tenure as "helm package" would. The same version gives the same bytes.
func Package(w io.Writer, version string) error {
	files, err := contents(version)
	if err != nil {
		return err
	}
	compressed := gzip.NewWriter(w)
	archive := tar.NewWriter(compressed)
	for _, path := range slices.Sorted(maps.Keys(files)) {
		header := &tar.Header{Name: name + "/" + path, Mode: 0o644, Size: int64(len(files[path]))}
		if err := archive.WriteHeader(header); err != nil {
			return err
		}
		if _, err := archive.Write(files[path]); err != nil {
			return err
		}
	}
	return errors.Join(archive.Close(), compressed.Close())
}

// contents returns the chart's files by their paths.
func contents(version string) (map[string][]byte, error) {
	metadata, metadataErr := yaml.Marshal(map[string]string{
		"apiVersion":  "v2",
		"name":        name,
		"description": "Tenure's controller, and a hub for it",
		"version":     chartVersion(version),
		"appVersion":  version,
		"kubeVersion": ">=1.25.0-0",
	})
	parts, partsErr := json.Marshal(install.PartsFor(name + ":" + version))
	files := map[string][]byte{"Chart.yaml": metadata, "install.json": parts}
	walkErr := fs.WalkDir(sources, "helm", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		files[strings.TrimPrefix(path, "helm/")], err = sources.ReadFile(path)
		return err
	})
	return files, errors.Join(metadataErr, partsErr, walkErr)
}

var notInVersion = regexp.MustCompile(`[^0-9A-Za-z]`)

// chartVersion is a semantic version, as Helm demands, also for a build that has only a commit's hash.
func chartVersion(version string) string {
	if semantic, err := utilversion.ParseSemantic(version); err == nil {
		return semantic.String()
	}
	return "0.0.0-build-" + notInVersion.ReplaceAllString(version, "-")
}
