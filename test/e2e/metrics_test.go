package e2e

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

func (s *sandbox) metricsPage() (string, error) {
	request, err := http.NewRequestWithContext(context.Background(), http.MethodGet, s.metricsURL, nil)
	must(s.t, err)
	request.Header.Set("Accept-Encoding", "identity") // Compressing the page costs more than making it.
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", errors.Join(err, s.controller.Check())
	}
	defer func() { _ = response.Body.Close() }()
	page, err := io.ReadAll(response.Body)
	return string(page), err
}

// metric returns the sum of a metric's series whose labels contain all the given texts. The name may be a sum, as in "a + b".
func (s *sandbox) metric(name string, labels ...string) (sum float64, err error) {
	page, err := s.metricsPage()
	for line := range strings.Lines(page) {
		named := slices.ContainsFunc(strings.Split(name, " + "), func(name string) bool {
			return strings.HasPrefix(line, name+"{") || strings.HasPrefix(line, name+" ")
		})
		if named && !slices.ContainsFunc(labels, func(label string) bool { return !strings.Contains(line, label) }) {
			value, _ := strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndex(line, " "):]), 64)
			sum += value
		}
	}
	return sum, err
}

func (s *sandbox) wantMetric(want float64, name string, labels ...string) error {
	got, err := s.metric(name, labels...)
	if err == nil && got != want {
		err = fmt.Errorf("%s%v is %v, want %v", name, labels, got, want)
	}
	return err
}

// awaitCounted waits until a counter is above zero.
func (s *sandbox) awaitCounted(name string, labels ...string) {
	s.t.Helper()
	s.eventually(func() error {
		count, err := s.metric(name, labels...)
		if err == nil && count == 0 {
			err = fmt.Errorf("%s%v has counted nothing", name, labels)
		}
		return err
	})
}
