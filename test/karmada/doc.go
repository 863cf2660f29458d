// Package karmada tests the companion and the audit against a real Karmada.
// Its tests have the build tag karmada; `make test-karmada` runs them.
package karmada
