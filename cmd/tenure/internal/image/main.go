// Image packs a static Linux binary of tenure into a container image, as a
// tarball. It needs no daemon, no base image and no network.
package main

import (
	"archive/tar"
	"bytes"
	"cmp"
	"flag"
	"io"
	"log"
	"os"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

func main() {
	binary := flag.String("binary", "", "the tenure binary")
	arch := flag.String("arch", "amd64", "the architecture that it was built for")
	version := flag.String("version", "dev", "the image's tag")
	out := flag.String("o", "tenure.tar", "the tarball to write")
	flag.Parse()
	if err := write(*out, *binary, *arch, *version); err != nil {
		log.Fatal(err)
	}
}

func write(out, binary, arch, version string) error {
	tag, err := name.NewTag("tenure:" + version)
	if err != nil {
		return err
	}
	layer, err := layerOf(binary)
	if err != nil {
		return err
	}
	base := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)
	image, err := mutate.ConfigFile(base, &v1.ConfigFile{
		OS: "linux", Architecture: arch, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{
			Entrypoint: []string{"/tenure"},
			User:       "65532:65532",
			Labels:     map[string]string{"org.opencontainers.image.title": "tenure", "org.opencontainers.image.version": version},
		},
	})
	if err == nil {
		image, err = mutate.AppendLayers(image, layer)
	}
	if err != nil {
		return err
	}
	return tarball.WriteToFile(out, tag, image)
}

// layerOf sets no times, so that the same binary gives the same image.
func layerOf(binary string) (v1.Layer, error) {
	data, err := os.ReadFile(binary)
	if err != nil {
		return nil, err
	}
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	headerErr := w.WriteHeader(&tar.Header{Name: "tenure", Mode: 0o555, Size: int64(len(data))})
	_, err = w.Write(data)
	err = cmp.Or(headerErr, err, w.Close())
	if err != nil {
		return nil, err
	}
	return tarball.LayerFromOpener(func() (io.ReadCloser, error) {
		return io.NopCloser(bytes.NewReader(archive.Bytes())), nil
	}, tarball.WithMediaType(types.OCILayer))
}
