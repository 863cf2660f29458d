package members

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/version"
)

const (
	maxAnswer = 1 << 20 // bytes; a namespace may have 256 KiB of annotations

	notKubernetes = "spec.apiEndpoint is not a Kubernetes API server"
)

// Check returns a healthy member's version, which is empty while it is too busy to say, or a [*Fault].
// Though both paths are public, an API server answers a bad token with 401 on any path.
func (c *Connection) Check(ctx context.Context) (string, error) {
	if err := c.ready(ctx); err != nil {
		return "", err
	}
	body, _, err := c.getQueued(ctx, "/version")
	if err != nil || body == nil {
		return "", err
	}
	var info version.Info
	if json.Unmarshal(body, &info) != nil || info.GitVersion == "" {
		return "", Faultf(ReasonNotReady, notKubernetes)
	}
	return info.GitVersion, nil
}

// ErrBusy means that a member answered 429 or kept the request waiting, and so did not say who it is.
var ErrBusy = errors.New("the member is too busy to give its id")

// ID returns the UID of the member's namespace kube-system, or "" if the token may not read it. The error is ErrBusy or a [*Fault].
func (c *Connection) ID(ctx context.Context) (string, error) {
	body, status, err := c.getQueued(ctx, "/api/v1/namespaces/"+metav1.NamespaceSystem)
	switch {
	case status == http.StatusForbidden:
		return "", nil
	case status == http.StatusTooManyRequests:
		return "", ErrBusy
	case err != nil:
		return "", err
	}
	var system metav1.PartialObjectMetadata
	if json.Unmarshal(body, &system) != nil || system.UID == "" {
		return "", &Fault{Reason: ReasonNotReady, Message: notKubernetes, OtherServer: true}
	}
	return string(system.UID), nil
}

func (c *Connection) ready(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, c.API.Timing.HealthCheck)
	defer cancel()
	_, _, err := c.get(ctx, "/readyz")
	return err
}

// getQueued is get for a path that Priority and Fairness can queue, as it does all but the health checks.
// So /readyz tells a busy member from a dead one, and to wait too long on a busy one counts as a 429.
func (c *Connection) getQueued(ctx context.Context, path string) (body []byte, status int, err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer time.AfterFunc(c.API.Timing.Queued, func() { cancel(ErrBusy) }).Stop()
	go func() {
		cancel(wait.PollUntilContextCancel(ctx, c.API.Timing.Stall, false, func(ctx context.Context) (bool, error) { return false, c.ready(ctx) }))
	}()
	body, status, err = c.get(ctx, path)
	if err == nil || status != 0 {
		return body, status, err
	}
	cause := context.Cause(ctx)
	if errors.Is(cause, ErrBusy) {
		return nil, http.StatusTooManyRequests, nil
	} else if unready, ok := errors.AsType[*Fault](cause); ok {
		return nil, 0, unready
	}
	return nil, 0, err
}

// get goes around the rate limiter, so that a backlog of writes does not fail
// a probe. A member that answers 429 is alive: that gives no body and no error.
func (c *Connection) get(ctx context.Context, path string) (body []byte, status int, err error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, c.server.JoinPath(path).String(), nil)
	if err != nil {
		return nil, 0, transportFault(err)
	}
	resp, err := c.HTTP.Do(req)
	if err != nil {
		return nil, 0, transportFault(err)
	}
	defer resp.Body.Close()
	body, err = io.ReadAll(io.LimitReader(resp.Body, maxAnswer))
	if err != nil {
		return nil, 0, transportFault(err)
	}
	var f *Fault
	status = resp.StatusCode
	switch status {
	case http.StatusOK:
		return body, status, nil
	case http.StatusTooManyRequests:
		return nil, status, nil
	case http.StatusUnauthorized:
		f = Faultf(ReasonUnauthorized, "the member rejects the token; it may be revoked or expired")
	case http.StatusForbidden:
		f = Faultf(ReasonUnauthorized, "the member does not let the token read %s", path)
	default:
		f = Faultf(ReasonNotReady, "the member answers %s with status %d", path, status)
	}
	f.OtherServer = status < http.StatusInternalServerError
	return nil, status, f
}
