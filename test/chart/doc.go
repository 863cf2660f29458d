// Package chart tests the Helm chart with the real Helm. The tests with the tag "chart" also run its pods.
package chart
