package backup

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	"tenure.dev/tenure/controller/timing"
)

// Client calls a [Store].
type Client struct {
	Server      string
	Credentials Credentials
}

// List returns the snapshots' names, one on each line and oldest first.
func (c Client) List(ctx context.Context) (io.ReadCloser, error) {
	return c.call(ctx, http.MethodGet, "", nil)
}

// Get returns a snapshot.
func (c Client) Get(ctx context.Context, name string) (io.ReadCloser, error) {
	if _, err := parseName(name); err != nil {
		return nil, err
	}
	return c.call(ctx, http.MethodGet, name, nil)
}

// NewName returns the name for a snapshot that has just been taken.
func (c Client) NewName() (string, error) {
	keyID, err := c.Credentials.KeyID()
	return newName(time.Now(), keyID), err
}

// Put stores a snapshot.
func (c Client) Put(ctx context.Context, name string, content io.Reader) error {
	if _, err := parseName(name); err != nil {
		return err
	}
	answer, err := c.call(ctx, http.MethodPut, name, io.NopCloser(content))
	if err != nil {
		return err
	}
	return answer.Close()
}

func (c Client) call(ctx context.Context, method, name string, body io.Reader) (io.ReadCloser, error) {
	config, err := c.Credentials.mutualTLS()
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, method, c.Server+"/"+name, body)
	if err != nil {
		return nil, err
	}
	transport := &http.Transport{TLSClientConfig: config, TLSHandshakeTimeout: timing.SnapshotHeader, DisableKeepAlives: true, ForceAttemptHTTP2: true}
	response, err := (&http.Client{Transport: transport}).Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode == http.StatusOK {
		return response.Body, nil
	}
	complaint, err := io.ReadAll(response.Body)
	return nil, errors.Join(errors.New(strings.TrimSpace(string(complaint))), err, response.Body.Close())
}
