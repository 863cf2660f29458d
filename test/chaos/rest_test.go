package chaos

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/test/internal/testbed"
)

// silence is longer than the period at which members are probed and their status is reported.
const silence = 6 * time.Second

// awaitRest waits for a time of silence in which every check holds.
func awaitRest(ctx context.Context, u *user) error {
	return testbed.Eventually(ctx, patience, func(ctx context.Context) error {
		start, marks := time.Now(), make([]testbed.Mark, len(u.bed.Servers))
		for i, server := range u.bed.Servers {
			var err error
			if marks[i], err = server.Audit.Mark(); err != nil {
				return err
			}
		}
		if _, err := u.checkSettled(ctx); err != nil {
			pause(ctx, time.Second) // Leave the processor to the controller.
			return err
		}
		for ; ; pause(ctx, 100*time.Millisecond) {
			over := time.Since(start) > silence
			if err := errors.Join(noWrites(u.bed.Servers, marks), ctx.Err()); err != nil || over {
				return err
			}
		}
	})
}

func noWrites(servers []*testbed.Server, marks []testbed.Mark) error {
	for i, server := range servers {
		writes, _, err := server.Audit.Since(marks[i])
		if err != nil {
			return err
		}
		if at := slices.IndexFunc(writes, func(w testbed.Write) bool { return w.Resource != "leases" }); at >= 0 {
			return fmt.Errorf("%s is still written to: %s", server.Name, writes[at])
		}
	}
	return nil
}

// rest waits until the members are as the user wants them, and status lists what else they have.
func (u *user) rest(ctx context.Context) error {
	return u.restAfter(ctx, u.checkListed)
}

func (u *user) restAfter(ctx context.Context, check func(context.Context) (*view, error)) error {
	return testbed.Eventually(ctx, patience, func(ctx context.Context) error {
		s, err := check(ctx)
		if err != nil {
			pause(ctx, time.Second) // Leave the processor to the controller.
			return err
		}
		u.rests = append(u.rests, time.Now())
		u.loseWorks(s.lostWorks())
		u.diary.note("AT REST")
		s.countStrays(u.diary)
		return nil
	})
}

// checkSettled makes every check.
func (u *user) checkSettled(ctx context.Context) (*view, error) {
	s, err := u.checkListed(ctx)
	if err != nil {
		return nil, err
	}
	return s, s.evalChanges(ctx, u)
}

func (u *user) checkListed(ctx context.Context) (*view, error) {
	s, err := u.checkCopies(ctx)
	if err != nil {
		return nil, err
	}
	return s, s.unlisted(ctx, u)
}

// checkCopies makes the checks that start no command.
func (u *user) checkCopies(ctx context.Context) (*view, error) {
	s, err := u.lookForLeftovers(ctx)
	if err != nil {
		return nil, err
	}
	return s, errors.Join(u.replicas.awaitLeader(ctx), u.rulesStored(ctx), s.unready(), s.leftovers(), s.undelivered(),
		s.staleMarks(u), s.misplaced(u), s.split(u), s.wrongValues(u), s.misoverridden(u), s.misreported(u))
}

// unready guards the other checks: nothing is planned for a member that is down.
func (s *view) unready() error {
	for _, cluster := range s.hub.ofKind("Cluster") {
		if text(condition(cluster, "Ready"), "status") != "True" {
			return fmt.Errorf("%s is not ready", cluster.GetName())
		}
	}
	return nil
}

// leftovers follows each chain from a marked copy to its Work, binding and template.
func (s *view) leftovers() error {
	var errs []error
	for _, o := range s.hub {
		if o.GetDeletionTimestamp() != nil {
			errs = append(errs, fmt.Errorf("%s is stuck on %v", identify(o), o.GetFinalizers()))
		}
	}
	bound := map[copyID]bool{} // by the template's UID
	for _, b := range s.hub.bindings() {
		uid := text(b, "spec", "resource", "uid")
		if t := s.templateOf(b); t == nil || string(t.GetUID()) != uid {
			errs = append(errs, fmt.Errorf("%s has no template", identify(b)))
		}
		targets := items(b, "spec", "clusters")
		for _, dependant := range items(b, "spec", "requiredBy") {
			targets = append(targets, items(dependant, "clusters")...)
		}
		for _, target := range targets {
			bound[copyID{text(target, "name"), uid}] = true
		}
	}
	for _, w := range s.hub.ofKind("Work") {
		cluster, manifest := delivery(w)
		uid := w.GetAnnotations()["tenure.dev/template-uid"] // A restored Work's manifest keeps the earlier one.
		if uid == "" {
			uid = manifest.GetAnnotations()[karmada.TemplateUIDAnnotation]
		}
		if !bound[copyID{cluster, uid}] {
			errs = append(errs, fmt.Errorf("%s is an orphan", identify(w)))
		}
	}
	for cluster, copies := range s.members {
		for _, o := range copies {
			if marked(o) && s.hub.find(workOf(o, cluster)) == nil {
				errs = append(errs, fmt.Errorf("%s in %s has the marks of a Work that is gone", identify(o), cluster))
			}
		}
	}
	return errors.Join(errs...)
}

func marked(o *unstructured.Unstructured) bool {
	return o.GetAnnotations()[karmada.WorkNameAnnotation] != "" || o.GetLabels()[karmada.ManagedLabel] != ""
}

// workOf returns a stub of the Work that a copy's marks name.
func workOf(o *unstructured.Unstructured, cluster string) *unstructured.Unstructured {
	return stub("", workKind.name, karmada.WorkNamespace(cluster), o.GetAnnotations()[karmada.WorkNameAnnotation])
}

func (s *view) templateOf(binding *unstructured.Unstructured) *unstructured.Unstructured {
	return s.hub.find(stub("", text(binding, "spec", "resource", "kind"), binding.GetNamespace(), text(binding, "spec", "resource", "name")))
}

func delivery(work *unstructured.Unstructured) (cluster string, manifest *unstructured.Unstructured) {
	cluster, _ = karmada.ClusterOf(work.GetNamespace())
	return cluster, items(work, "spec", "workload", "manifests")[0]
}

// undelivered compares values, where eval goes by the hashes in a Work's status.
func (s *view) undelivered() error {
	var errs []error
	for _, w := range s.hub.ofKind("Work") {
		cluster, manifest := delivery(w)
		t := &template{team: team(manifest.GetLabels()["team"])}
		// A frozen Work that was lost has a suspended stand-in, which cannot know what the copy holds.
		standIn, _, _ := unstructured.NestedBool(w.Object, "spec", "suspendDispatching")
		if t.foreign(cluster) || standIn && t.team == reclaimed {
			continue
		}
		if held := s.members[cluster].find(manifest); held == nil || !equality.Semantic.DeepDerivative(manifest.Object, held.Object) {
			errs = append(errs, fmt.Errorf("%s does not hold what %s says:\n Work %v\n copy %v", cluster, identify(w), w, held))
		}
	}
	return errors.Join(errs...)
}

// staleMarks wants on each template, and on its binding, the marks of one policy that selects it, or none if none does.
func (s *view) staleMarks(u *user) error {
	var errs []error
	for _, t := range u.templates {
		o := s.hub.find(t.stub())
		if o == nil {
			continue
		}
		var allowed []string
		for _, p := range u.policies {
			if stored := s.hub.find(p.stub()); stored != nil && p.selects(t) {
				allowed = append(allowed, claim(p.clusterWide, string(stored.GetUID()), stored.GetNamespace(), p.name))
			}
		}
		if marks := claims(o); !slices.Contains(allowed, marks) && (allowed != nil || marks != "") {
			errs = append(errs, fmt.Errorf("%s has the marks %q, want one of %q", t, marks, allowed))
		}
	}
	for _, b := range s.hub.bindings() {
		if t := s.templateOf(b); t != nil && claims(b) != claims(t) {
			errs = append(errs, fmt.Errorf("%s has the marks %q, and its template %q", identify(b), claims(b), claims(t)))
		}
	}
	return errors.Join(errs...)
}

func claims(o *unstructured.Unstructured) (all string) {
	for _, family := range []karmada.ClaimMarks{karmada.NamespacedClaim, karmada.ClusterWideClaim} {
		annotations := o.GetAnnotations()
		all += claim(family == karmada.ClusterWideClaim, o.GetLabels()[family.IDLabel], annotations[family.NamespaceAnnotation], annotations[family.NameAnnotation])
	}
	return all
}

func claim(clusterWide bool, id, namespace, name string) string {
	return when(id+namespace+name != "", fmt.Sprintf("%s%s/%s (%s)", when(clusterWide, "cluster-wide "), namespace, name, id))
}

// evalChanges has tenure eval settle a dump, which must give back the same hub and the same members.
func (s *view) evalChanges(ctx context.Context, u *user) error {
	dir := u.bed.Dir
	hub, ruleFile := filepath.Join(dir, "hub.json"), filepath.Join(dir, "last-good.yaml")
	args := []string{"eval", "-o", "json", "-f", hub, "--rules", ruleFile}
	errs := []error{s.hub.dump(hub), os.WriteFile(ruleFile, []byte(u.rules.text()), 0o600)}
	for name, held := range s.members {
		path := filepath.Join(dir, name+".json")
		args, errs = append(args, "--member", name+"="+path), append(errs, held.dump(path))
	}
	errs = append(errs, s.hub.sameAfter(ctx, "the hub", args))
	for name, held := range s.members {
		errs = append(errs, held.sameAfter(ctx, name, append(slices.Clip(args), "--cluster", name)))
	}
	return errors.Join(errs...)
}

func (all objects) dump(path string) error {
	data, err := json.Marshal(map[string]any{"apiVersion": "v1", "kind": "List", "items": all})
	if err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o600)
}

func (all objects) sameAfter(ctx context.Context, cluster string, args []string) error {
	binary, err := testbed.TenureBinary()
	if err != nil {
		return err
	}
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, binary, args...)
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		return fmt.Errorf("tenure eval: %w\n%s", err, &stderr)
	}
	var settled struct{ Items objects }
	if err := json.Unmarshal(stdout, &settled); err != nil {
		return fmt.Errorf("reading what tenure eval printed: %w", err)
	}
	if was, is := all.trees(), settled.Items.trees(); !equality.Semantic.DeepEqual(was, is) {
		return fmt.Errorf("tenure eval would change %s (-now +settled):\n%s", cluster, cmp.Diff(was, is))
	}
	return nil
}

func (all objects) trees() map[string]map[string]any {
	trees := map[string]map[string]any{}
	for _, o := range all {
		trees[identify(o)] = o.Object
	}
	return trees
}
