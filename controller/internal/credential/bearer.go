package credential

import (
	"net/http"
	"sync/atomic"
)

// Bearer is a token that can change under open connections, so that a renewal ends no watch.
type Bearer struct {
	token atomic.Pointer[string]
	// refused, if set, is called on a 401.
	refused func()
}

// NewBearer returns one with a first token.
func NewBearer(token string) *Bearer {
	b := &Bearer{}
	b.Set(token)
	return b
}

// Token returns the token in use.
func (b *Bearer) Token() string { return *b.token.Load() }

// Set changes the token for later requests.
func (b *Bearer) Set(token string) { b.token.Store(&token) }

// Wrap is for a client's transport.
func (b *Bearer) Wrap(next http.RoundTripper) http.RoundTripper { return bearing{b, next} }

type bearing struct {
	bearer *Bearer
	next   http.RoundTripper
}

func (t bearing) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Set("Authorization", "Bearer "+t.bearer.Token())
	response, err := t.next.RoundTrip(request)
	if err == nil && response.StatusCode == http.StatusUnauthorized && t.bearer.refused != nil {
		t.bearer.refused()
	}
	return response, err
}

// WrappedRoundTripper lets client-go reach the transport below.
func (t bearing) WrappedRoundTripper() http.RoundTripper { return t.next }
