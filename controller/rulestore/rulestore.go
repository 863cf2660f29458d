// Package rulestore is how a hub keeps rules: the operators' ConfigMaps, and
// the controller's own, which holds the last good set.
package rulestore

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenure.dev/tenure/engine/record"
	"tenure.dev/tenure/rules"
	"tenure.dev/tenure/rules/source"
)

// StatusName is the name of the controller's ConfigMap. It has rules.Label too,
// with another value than "true", so that one watch sees all.
const StatusName = "tenure-rules-status"

// The keys of that ConfigMap.
const (
	revisionKey = "revision"
	errorKey    = "error"
	filesKey    = "last-good.json.gz"
	heldKey     = "held.json"
	spentKey    = "spent-approvals"
)

// Status is what the controller made of the operators' ConfigMaps.
type Status struct {
	// Revision is that of the rules in force. It is empty if no set was ever accepted.
	Revision string
	// Files are the operators' rules in force.
	Files []source.File
	// Error is why the ConfigMaps are refused as they are now, a line for each fault, or empty.
	Error string
	// Held is set while the ConfigMaps wait for an approval.
	Held *Trial
	// Spent are the annotations whose revisions have been in force since they were written, each as CONFIGMAP=REVISION.
	Spent []string
}

// Store is the ConfigMaps at one moment.
type Store struct {
	// Sources are the operators' ConfigMaps, by name.
	Sources []corev1.ConfigMap
	// Own is the controller's, and Spare its copy during a hold. Either may be nil.
	Own, Spare *corev1.ConfigMap
}

// Read lists the ConfigMaps.
func Read(ctx context.Context, hub client.Reader) (*Store, error) {
	var list corev1.ConfigMapList
	if err := hub.List(ctx, &list, client.InNamespace(rules.Namespace), client.HasLabels{rules.Label}); err != nil {
		return nil, fmt.Errorf("listing the rule ConfigMaps: %w", err)
	}
	return Of(list.Items), nil
}

// Of sorts out the ConfigMaps of [rules.Namespace], such as those in a dump.
func Of(configMaps []corev1.ConfigMap) *Store {
	store := &Store{}
	byName := func(a, b corev1.ConfigMap) int { return cmp.Compare(a.Name, b.Name) }
	for _, configMap := range slices.SortedFunc(slices.Values(configMaps), byName) {
		if configMap.Name == StatusName {
			store.Own = &configMap
		} else if configMap.Name == SpareName {
			store.Spare = &configMap
		} else if configMap.Labels[rules.Label] == "true" && configMap.Name != record.Approvals.Name { // To approve must not be to write rules.
			store.Sources = append(store.Sources, configMap)
		}
	}
	return store
}

// Files returns every key of the operators' ConfigMaps, as a file named CONFIGMAP/KEY.
func (s *Store) Files() []source.File {
	var files []source.File
	for _, configMap := range s.Sources {
		for key, text := range configMap.Data {
			files = append(files, source.File{Name: configMap.Name + "/" + key, Data: []byte(text)})
		}
		for key, data := range configMap.BinaryData {
			files = append(files, source.File{Name: configMap.Name + "/" + key, Data: data})
		}
	}
	slices.SortFunc(files, func(a, b source.File) int { return cmp.Compare(a.Name, b.Name) })
	return files
}

// InForce returns the operators' rules that the hub goes by: the last good set or,
// where no controller has left one, those that a controller would read.
func (s *Store) InForce() ([]source.File, error) {
	status, err := s.Status()
	if err == nil && status.Revision == "" {
		return s.Files(), nil
	}
	return status.Files, err
}

// Edited returns the operators' rules as they stand, which the next edit starts
// from. Of a dump with only the controller's ConfigMap, that is the last good set.
func (s *Store) Edited() []source.File {
	if status, _ := s.Status(); len(s.Sources) == 0 && status.Held == nil {
		return status.Files
	}
	return s.Files()
}

// Origin returns the ConfigMap and the key that a file of [Store.Files] came from.
func Origin(file string) (configMap, key string) {
	configMap, key, _ = strings.Cut(file, "/")
	return configMap, key
}

// storedFile is the stored form of a file. Later releases must go on reading it.
type storedFile struct {
	Name string `json:"name"`
	Data []byte `json:"data"`
}

// Status reads the controller's ConfigMap. Without one, the Status is empty.
func (s *Store) Status() (Status, error) {
	if s.sparesAHold() {
		return statusIn(s.Spare)
	}
	return statusIn(s.Own)
}

func statusIn(stored *corev1.ConfigMap) (Status, error) {
	if stored == nil {
		return Status{}, nil
	}
	status := Status{Revision: stored.Data[revisionKey], Error: stored.Data[errorKey], Spent: strings.Fields(stored.Data[spentKey])}
	if held := new(Trial); json.Unmarshal([]byte(stored.Data[heldKey]), held) == nil {
		status.Held = held // Without it, the edit is tried again.
	}
	var files []storedFile
	unzipped, err := gzip.NewReader(bytes.NewReader(stored.BinaryData[filesKey]))
	if err == nil {
		err = json.NewDecoder(unzipped).Decode(&files)
	}
	if err != nil {
		return Status{}, fmt.Errorf("reading %s in ConfigMap %s/%s: %w", filesKey, rules.Namespace, stored.Name, err)
	}
	for _, file := range files {
		status.Files = append(status.Files, source.File{Name: file.Name, Data: file.Data})
	}
	return status, nil
}

// What the controller's ConfigMap has room for, within the 1 MiB of any.
const (
	maxFiles = 900 << 10
	maxError = 32 << 10
)

// ConfigMap returns the controller's ConfigMap for a status. It fails if the rules do not fit into one.
func (s Status) ConfigMap() (*corev1.ConfigMap, error) {
	stored := make([]storedFile, len(s.Files))
	for i, file := range s.Files {
		stored[i] = storedFile{Name: file.Name, Data: file.Data}
	}
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	if err := cmp.Or(json.NewEncoder(zipper).Encode(stored), zipper.Close()); err != nil {
		return nil, err
	}
	if packed.Len() > maxFiles {
		return nil, fmt.Errorf("all rules together are larger than the limit of %d KiB, compressed", maxFiles>>10)
	}
	configMap := &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: rules.Namespace, Name: StatusName, Labels: map[string]string{rules.Label: "status"}},
		Data:       map[string]string{revisionKey: s.Revision},
		BinaryData: map[string][]byte{filesKey: packed.Bytes()},
	}
	if s.Error != "" {
		configMap.Data[errorKey] = strings.ToValidUTF8(s.Error[:min(len(s.Error), maxError)], "")
	}
	if len(s.Spent) > 0 {
		configMap.Data[spentKey] = strings.Join(s.Spent, " ")
	}
	if s.Held == nil {
		return configMap, nil
	}
	held, err := json.Marshal(s.Held)
	configMap.Data[heldKey] = string(held)
	return configMap, err
}
