//go:build linux

package node

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func (p *pod) rootOf(c *corev1.Container) string { return filepath.Join(p.dir, "roots", c.Name) }

// makeRoot makes a container's file system. It is root's, so the container can write only to its volumes.
func (p *pod) makeRoot(ctx context.Context, c *corev1.Container) error {
	image, known := p.node.Images[c.Image]
	if !known {
		return fmt.Errorf("there is no image %s", c.Image)
	}
	root := p.rootOf(c)
	errs := []error{p.sandbox.bind(p.node.namesFolder(), root+"/etc/names", true), os.Symlink("names/hosts", root+"/etc/hosts")}
	for path, program := range image.Programs {
		errs = append(errs, p.sandbox.bind(program, root+path, true))
	}
	// Programs that the tests build are not static, as those of the images are.
	libraries, _ := filepath.Glob("/lib*")
	for _, folder := range libraries {
		errs = append(errs, p.sandbox.bind(folder, root+folder, true))
	}
	for _, mount := range c.VolumeMounts {
		folder, err := filepath.EvalSymlinks(p.volume(mount.Name))
		errs = append(errs, err, p.sandbox.bind(folder, root+mount.MountPath, mount.ReadOnly))
	}
	if ptr.Deref(p.object.Spec.AutomountServiceAccountToken, true) {
		errs = append(errs, p.mountToken(ctx, root))
	}
	return errors.Join(errs...)
}

// environment returns a container's variables, each as NAME=VALUE.
func (p *pod) environment(ctx context.Context, c *corev1.Container) ([]string, error) {
	server, err := url.Parse(p.node.server.Admin.URL)
	if err != nil {
		return nil, err
	}
	env := []string{"KUBERNETES_SERVICE_HOST=" + server.Hostname(), "KUBERNETES_SERVICE_PORT=" + server.Port()}
	fields := map[string]string{"metadata.name": p.object.Name, "metadata.namespace": p.object.Namespace, "status.podIP": p.address.String()}
	for _, variable := range c.Env {
		switch from := variable.ValueFrom; {
		case from == nil:
			env = append(env, variable.Name+"="+variable.Value)
		case from.FieldRef != nil && fields[from.FieldRef.FieldPath] != "":
			env = append(env, variable.Name+"="+fields[from.FieldRef.FieldPath])
		case from.ConfigMapKeyRef != nil && ptr.Deref(from.ConfigMapKeyRef.Optional, false):
			var source corev1.ConfigMap
			if err := p.node.server.Client.Get(ctx, p.keyOf(from.ConfigMapKeyRef.Name), &source); client.IgnoreNotFound(err) != nil {
				return nil, err
			}
			if value, set := source.Data[from.ConfigMapKeyRef.Key]; set {
				env = append(env, variable.Name+"="+value)
			}
		default:
			return nil, fmt.Errorf("the node cannot give the variable %s", variable.Name)
		}
	}
	return env, nil
}

// command returns a process of a container that is not yet started.
func (p *pod) command(ctx context.Context, c *corev1.Container, argv []string) (*exec.Cmd, error) {
	env, err := p.environment(ctx, c)
	if err != nil {
		return nil, err
	}
	argv = slices.Clone(argv)
	for _, variable := range env {
		name, value, _ := strings.Cut(variable, "=")
		for i := range argv {
			argv[i] = strings.ReplaceAll(argv[i], "$("+name+")", value)
		}
	}
	security := p.object.Spec.SecurityContext
	if security.RunAsUser == nil || security.RunAsGroup == nil {
		return nil, errors.New("the pod names no user and group")
	}
	user := &syscall.Credential{Uid: uint32(*security.RunAsUser), Gid: uint32(*security.RunAsGroup)}
	if security.FSGroup != nil {
		user.Groups = []uint32{uint32(*security.FSGroup)}
	}
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Env = env
	cmd.Dir = "/"
	cmd.SysProcAttr = &syscall.SysProcAttr{Chroot: p.rootOf(c), Credential: user, Pdeathsig: syscall.SIGKILL}
	return cmd, nil
}

// runContainer returns when the process has ended. It kills that if ctx ends or a probe says so.
func (p *pod) runContainer(ctx context.Context, c *corev1.Container) error {
	ctx, kill := context.WithCancel(ctx)
	defer kill()
	entrypoint := c.Command
	if entrypoint == nil {
		entrypoint = p.node.Images[c.Image].Entrypoint
	}
	cmd, err := p.command(ctx, c, slices.Concat(entrypoint, c.Args))
	if err != nil {
		return err
	}
	log, err := os.OpenFile(p.logOf(c), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	cmd.Stdout = log
	cmd.Stderr = log
	if err := p.sandbox.do(cmd.Start); err != nil {
		return err
	}
	p.process.Store(cmd.Process)
	defer p.process.Store(nil)
	defer context.AfterFunc(p.stopping, func() {
		_ = cmd.Process.Signal(syscall.SIGTERM)
		time.AfterFunc(time.Duration(*p.object.Spec.TerminationGracePeriodSeconds)*time.Second, kill)
	})()
	var probes sync.WaitGroup
	if c == p.main() {
		probes.Go(func() { p.watchOver(ctx, c, kill) })
	}
	err = cmd.Wait()
	kill()
	probes.Wait()
	p.ready.Store(false)
	return err
}

func (p *pod) exec(ctx context.Context, stdin io.Reader, argv []string) ([]byte, error) {
	if p.process.Load() == nil {
		return nil, fmt.Errorf("nothing runs in %s", p.object.Name)
	}
	cmd, err := p.command(ctx, p.main(), argv)
	if err != nil {
		return nil, err
	}
	var stdout, stderr bytes.Buffer
	cmd.Stdin = stdin
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	err = p.sandbox.do(cmd.Start)
	if err == nil {
		err = cmd.Wait()
	}
	if err != nil {
		return nil, fmt.Errorf("%q in %s: %w\n%s", argv, p.object.Name, err, &stderr)
	}
	return stdout.Bytes(), nil
}

// watchOver makes a container's probes until ctx ends.
func (p *pod) watchOver(ctx context.Context, c *corev1.Container, kill func()) {
	var started bool
	starting, stop := context.WithCancel(ctx)
	p.follow(starting, c.StartupProbe, func(passed bool) {
		started = passed
		stop()
	})
	if !started {
		kill()
		return
	}
	go p.follow(ctx, c.LivenessProbe, func(passed bool) {
		if !passed {
			kill()
		}
	})
	p.follow(ctx, c.ReadinessProbe, p.ready.Store)
}

// follow tells of each success, and of each failure from the threshold on. No probe is one success.
func (p *pod) follow(ctx context.Context, probe *corev1.Probe, tell func(passed bool)) {
	if probe == nil {
		tell(true)
		return
	}
	var failures int32
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		if p.passes(ctx, probe) {
			failures = 0
			tell(true)
			return
		}
		failures++
		if failures >= probe.FailureThreshold {
			tell(false)
		}
	}, time.Duration(probe.PeriodSeconds)*time.Second)
}

func (p *pod) passes(ctx context.Context, probe *corev1.Probe) bool {
	if probe.TCPSocket != nil {
		conn, err := p.dial(probe.TCPSocket.Port)
		return err == nil && conn.Close() == nil
	}
	get := probe.HTTPGet
	prober := &http.Client{Timeout: time.Duration(probe.TimeoutSeconds) * time.Second, Transport: &http.Transport{
		DialContext:       func(context.Context, string, string) (net.Conn, error) { return p.dial(get.Port) },
		TLSClientConfig:   &tls.Config{InsecureSkipVerify: true}, // as the kubelet
		DisableKeepAlives: true,
	}}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.ToLower(string(get.Scheme))+"://"+p.address.String()+get.Path, nil)
	if err != nil {
		return false
	}
	response, err := prober.Do(request)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode < http.StatusBadRequest
}
