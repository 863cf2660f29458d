package member

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"syscall"
)

// The reasons of the Ready condition. The first three are Karmada's.
const (
	reasonReady         = "ClusterReady"
	reasonNotReady      = "ClusterNotReady"
	reasonNotReachable  = "ClusterNotReachable"
	reasonUnauthorized  = "Unauthorized"
	reasonInvalidSecret = "InvalidSecret"
	reasonInvalidSpec   = "InvalidSpec"
	reasonUnsupported   = "Unsupported"
)

// fault says why a member cannot be used. Reason and message go into the
// Cluster's status, so they stay the same while the trouble does. The cause,
// with its ports and addresses, is only logged.
type fault struct {
	reason, message string
	cause           error
}

func faultf(reason, format string, args ...any) *fault {
	return &fault{reason: reason, message: fmt.Sprintf(format, args...)}
}

func (f *fault) Error() string { return f.message }

// mayPass reports whether trying again could give another result.
func (f *fault) mayPass() bool {
	return f.reason != reasonInvalidSpec && f.reason != reasonUnsupported
}

func transportFault(err error) *fault {
	var (
		certificate *tls.CertificateVerificationError
		dns         *net.DNSError
	)
	f := &fault{reason: reasonNotReachable, message: "the member's API server does not answer", cause: err}
	switch {
	case errors.As(err, &certificate):
		f.message = "the member's certificate is not valid for spec.apiEndpoint under the Secret's caBundle"
	case errors.As(err, &dns):
		f.message = "the member's host name does not resolve"
	case errors.Is(err, syscall.ECONNREFUSED):
		f.message = "the member's API server refuses connections"
	}
	return f
}

func statusFault(path string, code int) *fault {
	switch code {
	case http.StatusUnauthorized:
		return faultf(reasonUnauthorized, "the member rejects the token; it may be revoked or expired")
	case http.StatusForbidden:
		return faultf(reasonUnauthorized, "the member does not let the token read %s", path)
	default:
		return faultf(reasonNotReady, "the member answers %s with status %d", path, code)
	}
}
