package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
)

// A tenant has one of Kubernetes' own roles in the sandbox's namespace, and no other right.
type tenant struct {
	s          *sandbox
	kubeconfig string
}

func (s *sandbox) tenant(role string) tenant {
	s.t.Helper()
	s.hub.apply("{apiVersion: v1, kind: ServiceAccount, metadata: {name: "+role+"}}", fmt.Sprintf(`{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: %[1]s},
  roleRef: {kind: ClusterRole, name: %[1]s}, subjects: [{kind: ServiceAccount, name: %[1]s, namespace: $NS}]}`, role))
	access, err := s.hub.ServiceAccount(s.t.Context(), s.ns, role)
	must(s.t, err)
	kubeconfig, err := access.Kubeconfig()
	must(s.t, err)
	team := tenant{s, kubeconfig}
	s.eventually(func() error {
		_, err := team.kubectl("get", "resourcebindings,deployments")
		return err
	})
	return team
}

func (t tenant) kubectl(args ...string) (string, error) {
	return t.s.hub.Kubectl(t.s.t.Context(), append([]string{"--kubeconfig=" + t.kubeconfig, "--namespace=" + t.s.ns}, args...)...)
}

func (t tenant) apply(manifests ...string) {
	t.s.t.Helper()
	_, err := t.kubectl("apply", "--server-side", "--filename="+t.s.tempFile("---\n"+strings.Join(manifests, "\n---\n")))
	must(t.s.t, err)
}

// command returns the arguments with which the tenant runs tenure.
func (t tenant) command(args ...string) []string {
	return append(args, "--kubeconfig="+t.kubeconfig, "-n", t.s.ns)
}

func (t tenant) awaitHealthy() string {
	t.s.t.Helper()
	return t.s.runOK(t.command("status", "--wait", "--timeout="+patience.String())...)
}

func tenantWeb(image string, replicas int) string {
	return strings.NewReplacer("app:1", image, "name: app,", "name: app, envFrom: [{secretRef: {name: key}}],").Replace(deploymentYAML("web", replicas))
}

func tenantSecret(value string) string {
	return "{apiVersion: v1, kind: Secret, metadata: {name: key}, stringData: {password: " + value + "}}"
}

func tenantPolicy(annotations string) string {
	return `{apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy, metadata: {name: shop, annotations: {` + annotations + `}}, spec: {
  resourceSelectors: [{apiVersion: apps/v1, kind: Deployment}, {apiVersion: v1, kind: ConfigMap}], propagateDeps: true, ` + toBoth + "}}"
}

func tenantShips(s *sandbox) {
	s.inWaves("1", "2")
	team := s.tenant("edit")
	team.apply(tenantPolicy(byWave), tenantSecret("swordfish"), configMapYAML("settings", "1"), tenantWeb("app:1", 1))
	wantText(s.t, team.awaitHealthy(), "3 objects: 3 healthy", "2/2", "not seen: Clusters, Works, rules")
	for _, member := range s.members {
		member.expect(web, "status: {readyReplicas: 1}")
	}

	s.t.Log("old good news does not pass for new")
	s.whileDown(func() {
		for ref, edit := range map[string]string{
			shopSettings:     configMapYAML("settings", "2"),
			"secret/key":     tenantSecret("marlin"),
			"configmap/more": configMapYAML("more", "1"),
			web:              plaintextOverride("label", "apps/v1", "Deployment", "operator: add, path: /spec/minReadySeconds, value: 0"),
		} {
			team.apply(edit)
			stdout, _, code := s.run(team.command("status", ref, "--wait", "--timeout=1ms")...)
			wantText(s.t, fmt.Sprint(stdout, "exit ", code), "Pending: ", "exit 1")
		}
	})
	wantText(s.t, team.awaitHealthy(), "4 healthy")
	s.member2.expect(shopSettings, `data: {key: "2"}`)

	s.t.Log("kubectl's own note on an object is no change that is still to come")
	_, err := team.kubectl("apply", "--filename="+s.tempFile(configMapYAML("more", "2")))
	must(s.t, err)
	team.awaitHealthy()

	s.t.Log("a bad image stops in the first stage, and the tenant is told why")
	team.apply(tenantWeb("app:missing", 1))
	why := []string{"progressing in member1", `ImagePullBackOff: Back-off pulling image "app:missing"`, "waits for it to be healthy in member1"}
	printed := s.awaitOutput(team.command("status"), why...)
	printed += s.awaitOutput(team.command("explain", web), append(why, "claimed by PropagationPolicy $NS/shop", "OverridePolicy $NS/label selects it")...)
	s.t.Log(printed)
	wantNoText(s.t, printed+s.runOK(team.command("explain", "secret/key", "-o", "json")...), "swordfish", "marlin")
	s.member2.expect(web, withImage("app:1"))

	s.t.Log("it cannot approve its own fix")
	team.apply(tenantPolicy(byWave+", tenure.dev/rollout-approve: '2'"), tenantWeb("app:fixed", 1))
	s.awaitOutput(team.command("status", web), "member1: healthy", "approv")
	if _, stderr, code := s.run(team.command("approve", "web", "--yes")...); code == 0 || !strings.Contains(stderr, "forbidden") {
		s.t.Errorf("a tenant's approval exits %d: %s", code, stderr)
	}
	s.runOK("approve", "web", "-n", s.ns, "--yes")
	team.awaitHealthy()
	s.member2.expect(web, withImage("app:fixed"))
}

func tenantIsConfined(s *sandbox) {
	team, viewer, other := s.tenant("admin"), s.tenant("view"), s.sandbox(s.t)
	other.hub.apply(configMapYAML("private", "1"))
	other.policy("private", selectConfigMaps+toBoth)
	other.awaitApplied("configmap/private")

	for _, request := range []string{
		"get resourcebindings -n " + other.ns, "get propagationpolicies -n " + other.ns, "get configmaps -n " + other.ns, "get events -n " + other.ns,
		"list works -n karmada-es-member1", "create works", "get clusters", "get clusterpropagationpolicies", "get clusterresourcebindings",
		"get configmaps -n tenure-system", "patch configmaps/tenure-approvals -n tenure-system", "patch namespaces/" + s.ns,
		"create resourcebindings", "patch resourcebindings", "delete resourcebindings", "patch resourcebindings --subresource=status",
	} {
		if printed, _ := team.kubectl(strings.Fields("auth can-i " + request)...); !strings.HasSuffix(printed, "no\n") {
			s.t.Errorf("may it %s? %s", request, printed)
		}
	}
	if _, err := viewer.kubectl("auth", "can-i", "create", "propagationpolicies"); err == nil {
		s.t.Error("a viewer may create policies")
	}
	for _, question := range []string{"status", "status -A", "status -n " + other.ns, "explain configmap/private -n " + other.ns, "status namespace/" + other.ns} {
		stdout, stderr, code := s.run(append(strings.Fields(question), "--kubeconfig="+team.kubeconfig)...)
		if code != 2 || stdout != "" || !strings.Contains(stderr, "you may") {
			s.t.Errorf("tenure %s: exit %d\n%s%s", question, code, stdout, stderr)
		}
	}

	s.t.Log("the recipes hold against its policy and its override")
	s.hub.patch("cluster/member1", "metadata: {labels: {example.com/pool: first}}")
	s.hub.patch("namespace/"+s.ns, `metadata: {labels: {example.com/pool: first, example.com/max-replicas: "2"}}`)
	for _, recipe := range []string{"keep-teams-to-their-clusters", "cap-replicas"} {
		text, err := os.ReadFile("../../examples/recipes/" + recipe + "/rules.yaml")
		must(s.t, err)
		quoted, err := json.Marshal(string(text))
		must(s.t, err)
		s.hub.apply(fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, metadata: {name: %s, namespace: tenure-system, labels: {tenure.dev/rules: "true"}}, data: {rules.yaml: %s}}`, recipe, quoted))
	}
	s.awaitRules()
	team.apply(plaintextOverride("more", "apps/v1", "Deployment", "operator: replace, path: /spec/replicas, value: 50"), tenantPolicy(""), tenantSecret("x"), tenantWeb("app:1", 9))
	wantText(s.t, team.awaitHealthy(), "2/2")
	s.member1.expect(web, "spec: {replicas: 2}")
	s.member2.expectGone(web)
	s.member2.expectGone("secret/key")
	wantText(s.t, s.runOK(team.command("explain", web)...), "not sent to member2", "the namespace is kept to the pool first")

	s.t.Log("a viewer is told that it cannot vouch for a Secret")
	stdout, stderr, code := s.run(viewer.command("status", "--wait", "--timeout=1ms")...)
	wantText(s.t, fmt.Sprint(stdout, stderr, "exit ", code), "you may not read it", "Secret cannot be read", "exit 1")

	s.t.Log("an override that fails, and one that a rule denies, are explained")
	team.apply(plaintextOverride("escape", "apps/v1", "Deployment", "operator: replace, path: /metadata/namespace, value: "+other.ns))
	s.awaitOutput(team.command("explain", web), "an override cannot change metadata.namespace")
	s.hub.apply("{apiVersion: v1, kind: ResourceQuota, metadata: {name: pods}, spec: {hard: {pods: '5'}}}")
	s.clusterPolicy("resourceSelectors: [{apiVersion: v1, kind: ResourceQuota, namespace: $NS}], " + toMember1)
	team.apply(plaintextOverride("quota", "v1", "ResourceQuota", "operator: replace, path: /spec/hard/pods, value: '5000'"))
	s.awaitOutput(team.command("explain", quota), "claimed by ClusterPropagationPolicy", `OverrideDenied: Rule "no-overrides-of-access"`)
}
