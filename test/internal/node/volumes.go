//go:build linux

package node

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// refresh is how often the files of a Secret or a ConfigMap are brought up to date.
const refresh = time.Second

func (p *pod) volume(name string) string { return filepath.Join(p.dir, "volumes", name) }

func (p *pod) keyOf(name string) client.ObjectKey {
	return client.ObjectKey{Namespace: p.object.Namespace, Name: name}
}

// group owns the volumes. They are root's otherwise, so a pod that needs an fsGroup fails without one.
func (p *pod) group() int { return int(ptr.Deref(p.object.Spec.SecurityContext.FSGroup, 0)) }

// makeVolumes waits for what they are made of, and keeps them up to date until ctx ends.
func (p *pod) makeVolumes(ctx context.Context) error {
	if err := os.MkdirAll(p.volume(""), 0o755); err != nil {
		return err
	}
	for _, v := range p.object.Spec.Volumes {
		update := p.updaterOf(v)
		err := wait.PollUntilContextCancel(p.stopping, tick, true, func(context.Context) (bool, error) {
			err := update(ctx)
			p.trouble.Store(&err)
			return err == nil, nil
		})
		if err != nil {
			return err
		}
		if v.Secret != nil || v.ConfigMap != nil {
			// A Secret that is deleted leaves its files.
			go wait.UntilWithContext(ctx, func(ctx context.Context) { p.node.report(client.IgnoreNotFound(update(ctx))) }, refresh)
		}
	}
	return nil
}

func (p *pod) updaterOf(v corev1.Volume) func(context.Context) error {
	files := &projection{folder: p.volume(v.Name), group: p.group()}
	return func(ctx context.Context) error {
		switch {
		case v.EmptyDir != nil:
			return p.makeFolder(p.volume(v.Name), 0o777)
		case v.PersistentVolumeClaim != nil:
			return p.linkClaim(ctx, v)
		case v.Secret != nil:
			var secret corev1.Secret
			if err := p.node.cache.Get(ctx, p.keyOf(v.Secret.SecretName), &secret); err != nil {
				return err
			}
			return files.show(selected(secret.Data, v.Secret.Items), fs.FileMode(*v.Secret.DefaultMode))
		case v.ConfigMap != nil:
			var source corev1.ConfigMap
			if err := p.node.cache.Get(ctx, p.keyOf(v.ConfigMap.Name), &source); err != nil {
				return err
			}
			data := map[string][]byte{}
			for key, value := range source.Data {
				data[key] = []byte(value)
			}
			return files.show(selected(data, v.ConfigMap.Items), fs.FileMode(*v.ConfigMap.DefaultMode))
		}
		return fmt.Errorf("the node cannot make the volume %s", v.Name)
	}
}

func (p *pod) makeFolder(path string, mode fs.FileMode) error {
	return errors.Join(os.MkdirAll(path, 0o755), os.Chown(path, 0, p.group()), os.Chmod(path, mode))
}

func (p *pod) linkClaim(ctx context.Context, v corev1.Volume) error {
	var claim corev1.PersistentVolumeClaim
	if err := p.node.server.Client.Get(ctx, p.keyOf(v.PersistentVolumeClaim.ClaimName), &claim); err != nil {
		return err
	}
	if claim.DeletionTimestamp != nil {
		return fmt.Errorf("the claim %s is being deleted", claim.Name)
	}
	folder := filepath.Join(p.node.Volumes(), claim.Name+"-"+string(claim.UID))
	return errors.Join(p.makeFolder(folder, 0o775|fs.ModeSetgid), os.Symlink(folder, p.volume(v.Name)))
}

func selected(data map[string][]byte, items []corev1.KeyToPath) map[string][]byte {
	if len(items) == 0 {
		return data
	}
	files := map[string][]byte{}
	for _, item := range items {
		files[item.Path] = data[item.Key]
	}
	return files
}

// A projection is a folder whose files all change at once, behind one link.
type projection struct {
	folder   string
	group    int
	shown    map[string][]byte
	versions int
}

func (pr *projection) show(files map[string][]byte, mode fs.FileMode) error {
	if pr.shown != nil && maps.EqualFunc(pr.shown, files, bytes.Equal) {
		return nil
	}
	pr.versions++
	version := fmt.Sprint("..", pr.versions)
	errs := []error{os.MkdirAll(filepath.Join(pr.folder, version), 0o755)}
	for name, content := range files {
		path := filepath.Join(pr.folder, version, name)
		errs = append(errs, os.WriteFile(path, content, mode), os.Chown(path, 0, pr.group))
		if _, linked := pr.shown[name]; !linked {
			errs = append(errs, os.Symlink("..data/"+name, filepath.Join(pr.folder, name)))
		}
	}
	pr.shown = files
	link := filepath.Join(pr.folder, "..data")
	errs = append(errs, os.Symlink(version, link+".new"), os.Rename(link+".new", link))
	// It is the deletion of the old files that tells kube-apiserver of the new ones.
	return errors.Join(append(errs, os.RemoveAll(filepath.Join(pr.folder, fmt.Sprint("..", pr.versions-1))))...)
}

// mountToken does what the admission plugin ServiceAccount would ask for.
func (p *pod) mountToken(ctx context.Context, root string) error {
	access, err := p.node.server.ServiceAccount(ctx, p.object.Namespace, cmp.Or(p.object.Spec.ServiceAccountName, "default"))
	if err != nil {
		return err
	}
	files := projection{folder: root + "/var/run/secrets/kubernetes.io/serviceaccount", group: p.group()}
	return files.show(map[string][]byte{"token": []byte(access.Token), "ca.crt": access.CA, "namespace": []byte(p.object.Namespace)}, 0o644)
}
