// Package compat holds today's tree to the two promises of docs/compatibility.md.
// Its tests need the build tag compat; `make compat` runs them.
package compat
