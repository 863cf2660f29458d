package members

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"tenure.dev/tenure/engine/karmada/clusterapi"
)

// Endpoint returns the URL of a Cluster's member. Without a scheme it is https: client-go would choose http for want of a CA.
func Endpoint(spec clusterapi.Spec) string {
	if strings.Contains(spec.APIEndpoint, "://") {
		return spec.APIEndpoint
	}
	return "https://" + spec.APIEndpoint
}

// IsPlain reports whether what is sent to an endpoint is not encrypted.
func IsPlain(endpoint string) bool { return strings.HasPrefix(strings.ToLower(endpoint), "http://") }

// Warnings returns what is unsafe or without effect in the way to a member.
func Warnings(spec clusterapi.Spec) (warnings []string) {
	if IsPlain(spec.APIEndpoint) {
		warnings = append(warnings, "spec.apiEndpoint is http://, so the token and all objects are sent unencrypted")
	}
	if len(spec.ProxyHeader) > 0 && !takesHeaders(spec.ProxyURL) {
		warnings = append(warnings, "spec.proxyHeader is not sent without an http:// or https:// spec.proxyURL")
	}
	return warnings
}

func takesHeaders(proxy string) bool {
	u, err := url.Parse(proxy)
	return err == nil && (u.Scheme == "http" || u.Scheme == "https")
}

// proxyHeader returns what the proxy is sent. As in Karmada, commas separate values. A fault quotes nothing, since it may be a password.
func proxyHeader(spec clusterapi.Spec) (http.Header, error) {
	if !takesHeaders(spec.ProxyURL) {
		return nil, nil
	}
	header := http.Header{}
	for _, name := range slices.Sorted(maps.Keys(spec.ProxyHeader)) {
		values := strings.TrimSpace(spec.ProxyHeader[name])
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(values) {
			return nil, Faultf(ReasonInvalidSpec, "spec.proxyHeader has a name or a value that HTTP does not allow")
		}
		for value := range strings.SplitSeq(values, ",") {
			header.Add(name, value)
		}
	}
	return header, nil
}

// throughProxy returns a wrapper for a connection's own bare transport, which it also configures.
func throughProxy(header http.Header) func(http.RoundTripper) http.RoundTripper {
	return func(next http.RoundTripper) http.RoundTripper {
		transport := next.(*http.Transport)
		transport.ProxyConnectHeader = header
		transport.OnProxyConnectResponse = func(_ context.Context, _ *url.URL, _ *http.Request, response *http.Response) error {
			if response.StatusCode != http.StatusOK {
				return Faultf(ReasonNotReachable, "the proxy answers with status %d", response.StatusCode)
			}
			return nil
		}
		return plainProxyHeader{transport, header}
	}
}

// plainProxyHeader adds the header to requests for http://, which the proxy gets with no CONNECT before them.
type plainProxyHeader struct {
	next   http.RoundTripper
	header http.Header
}

func (t plainProxyHeader) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Scheme == "http" && len(t.header) > 0 {
		own := request.Header
		request = request.Clone(request.Context())
		request.Header = t.header.Clone()
		maps.Copy(request.Header, own)
	}
	return t.next.RoundTrip(request)
}

// WrappedRoundTripper lets client-go reach the transport below.
func (t plainProxyHeader) WrappedRoundTripper() http.RoundTripper { return t.next }

// maxRedirects is net/http's own limit, which a CheckRedirect replaces.
const maxRedirects = 10

// stayEncrypted follows no redirect from https to http. client-go would send the token there too.
func stayEncrypted(next *http.Request, via []*http.Request) error {
	switch {
	case via[0].URL.Scheme == "https" && next.URL.Scheme != "https":
		return Faultf(ReasonNotReachable, "spec.apiEndpoint redirects to an address that is not https")
	case len(via) >= maxRedirects:
		return errors.New("too many redirects")
	}
	return nil
}
