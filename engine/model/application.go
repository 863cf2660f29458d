package model

import (
	"cmp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Application identifies the objects that are placed, moved and released as one: those of one name that one policy claims.
type Application struct {
	Policy Ref `json:"policy"`
	// Namespace is empty for one that is not bound to any.
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

func (a Application) String() string {
	if a.Namespace == "" {
		return a.Name
	}
	return a.Namespace + "/" + a.Name
}

// Compare orders applications by namespace, name and policy.
func (a Application) Compare(other Application) int {
	return cmp.Or(cmp.Compare(a.Namespace, other.Namespace), cmp.Compare(a.Name, other.Name), a.Policy.Compare(other.Policy))
}

// Membership is the application that the rules give for a template, under some policy.
type Membership struct {
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name,omitempty"`
	// Apart is set if the template is only placed with the application, and released by itself.
	Apart bool `json:"apart,omitempty"`
}

// OwnMembership is that of a template which the rules put into no application but the one of its name.
func OwnMembership(template Ref) Membership {
	return Membership{Namespace: template.Namespace, Name: template.Name}
}

// Under returns the application as a policy has it.
func (m Membership) Under(policy Ref) Application {
	return Application{Policy: policy, Namespace: m.Namespace, Name: m.Name}
}

// Choice is the clusters that an application has taken of those which its placement offers.
type Choice struct {
	// Round counts the application's choices, so that the latest is known. It is 0 for where one object has gone by itself.
	Round    int64    `json:"round"`
	Clusters []string `json:"clusters"`
	Affinity string   `json:"affinity,omitempty"`
	// Rescheduled is the last rescheduleTriggeredAt of any of its objects that was acted on.
	Rescheduled time.Time `json:"rescheduled,omitzero"`
}

// Has reports whether a cluster is among those chosen, which are in order.
func (c Choice) Has(cluster string) bool {
	_, found := slices.BinarySearch(c.Clusters, cluster)
	return found
}

// Retirement is kept on the Work of a deleted template, while its stage has yet to get that change.
type Retirement struct {
	Application Application `json:"application"`
	// Cascade is how the template was deleted.
	Cascade metav1.DeletionPropagation `json:"cascade"`
	// From is a cluster of the last stage that has got the change, and Since is when.
	From  string    `json:"from,omitempty"`
	Since time.Time `json:"since,omitzero"`
}

// Approval lets one version of an application into one stage.
type Approval struct {
	Application Application `json:"application"`
	// Stage is a [Stage.Name].
	Stage string `json:"stage"`
	// Apart is set if it is for the objects that are released by themselves, such as hooks, and not for the others.
	Apart   bool   `json:"apart,omitempty"`
	Version string `json:"version"`
	// Urgent is set if the version is not to wait for earlier stages either.
	Urgent bool      `json:"urgent,omitempty"`
	At     time.Time `json:"at"`
}
