package members

import (
	"context"
	"reflect"

	"tenure.dev/tenure/controller/internal/credential"
)

// adopt reports whether the connection fits an access. It takes on a new token of the same user, and its watches go on.
func (c *Connection) adopt(a access) bool {
	token := a.token
	a.token = c.access.token
	if !reflect.DeepEqual(c.access, a) {
		return false
	}
	if token == c.bearer.Token() {
		return true
	}
	if user := credential.ClaimsOf(token).Subject; user == "" || user != credential.ClaimsOf(a.token).Subject {
		return false
	}
	c.bearer.Set(token)
	return true
}

// With returns a new connection to the same address, with another token and CA, that ends with ctx.
func (c *Connection) With(ctx context.Context, token string, caBundle []byte) (*Connection, error) {
	a := c.access
	a.token = token
	if !a.insecure {
		a.caBundle = string(caBundle)
	}
	return connect(ctx, a, Options{Timing: c.API.Timing})
}
