package members

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"syscall"
)

// The reasons of the Ready condition. The first three are Karmada's.
const (
	ReasonReady         = "ClusterReady"
	ReasonNotReady      = "ClusterNotReady"
	ReasonNotReachable  = "ClusterNotReachable"
	ReasonUnauthorized  = "Unauthorized"
	ReasonInvalidSecret = "InvalidSecret"
	ReasonInvalidSpec   = "InvalidSpec"
	ReasonUnsupported   = "Unsupported"
)

// Fault says why a member cannot be used. Reason and message go into the
// Cluster's status, so they stay the same while the trouble does. The cause,
// with its ports and addresses, is only logged.
type Fault struct {
	Reason, Message string
	Cause           error
}

func faultf(reason, format string, args ...any) *Fault {
	return &Fault{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

func (f *Fault) Error() string { return f.Message }

// IsTransient reports whether trying again could give another result.
func (f *Fault) IsTransient() bool {
	return f.Reason != ReasonInvalidSpec && f.Reason != ReasonUnsupported
}

func transportFault(err error) *Fault {
	f := &Fault{Reason: ReasonNotReachable, Message: "the member's API server does not answer", Cause: err}
	switch {
	case errors.As(err, new(*tls.CertificateVerificationError)):
		f.Message = "the member's certificate is not valid for spec.apiEndpoint under the Secret's caBundle"
	case errors.As(err, new(*net.DNSError)):
		f.Message = "the member's host name does not resolve"
	case errors.Is(err, syscall.ECONNREFUSED):
		f.Message = "the member's API server refuses connections"
	}
	return f
}
