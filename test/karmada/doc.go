// Package karmada tests the companion, the audit and adoption against a real Karmada.
// Its tests have the build tag karmada; `make test-karmada` runs them.
package karmada
