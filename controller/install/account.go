package install

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenure.dev/tenure/controller/internal/credential"
)

// hubAnnotation has the id of the hub that joined: on the account and its role binding in the member, and on the hub's Secret.
const hubAnnotation = "tenure.dev/hub-id"

// memberAccount names the Secret with a member's token on the hub, and the ServiceAccount of the first hub to join it.
func memberAccount(name string) string { return "tenure-member-" + name }

// holding is what a hub's Secret says about the hub's account in a member. Without a Secret its fields are empty.
type holding struct {
	account string
	uid     types.UID
	record  credential.Record
	// joinedAs is the hub's id when it joined, which a restored hub no longer has. Older Secrets lack it.
	joinedAs string
}

func (h *Hub) holding(ctx context.Context, name string) (holding, error) {
	secret := &corev1.Secret{ObjectMeta: Named(memberAccount(name))}
	if found, err := h.API.Find(ctx, secret); !found {
		return holding{}, err
	}
	held := holding{account: secret.Name, joinedAs: secret.Annotations[hubAnnotation]}
	held.record, _ = credential.Read(secret) // Damaged terms are written anew.
	if claims := credential.ClaimsOf(held.record.Token); strings.HasPrefix(claims.Account(), secret.Name) {
		held.account = claims.Account()
		held.uid = claims.UID
	}
	return held, nil
}

// accounts are those that hubs have in one member under one cluster name, as one hub sees them.
type accounts struct {
	member      *Cluster
	name, hubID string
	held        holding
}

func (h *Hub) accountsIn(ctx context.Context, member *Cluster, name string) (accounts, error) {
	hubID, err := h.API.id(ctx)
	if err != nil {
		return accounts{}, err
	}
	held, err := h.holding(ctx, name)
	return accounts{member: member, name: name, hubID: hubID, held: held}, err
}

// suffixed names the hub's account if another hub has the plain name.
func (a accounts) suffixed() string { return fmt.Sprintf("%s-%.8s", memberAccount(a.name), a.hubID) }

type owner int

const (
	nobody    owner = iota // there is no such account
	thisHub                // it has this hub's mark, or has none and this hub holds its token
	formerHub              // this hub was restored, with the token, from the one that marked it
	otherHub
	unknownHub // it has no mark, and this hub does not hold its token
)

// ownerOf says whose an account is. It returns the ServiceAccount, which has only its name if there is none.
func (a accounts) ownerOf(ctx context.Context, name string) (owner, *corev1.ServiceAccount, error) {
	account := &corev1.ServiceAccount{ObjectMeta: Named(name)}
	found, err := a.member.Find(ctx, account)
	var marked client.Object = account
	holds := account.UID == a.held.uid
	if err == nil && !found {
		// While a token is being rotated, the role binding keeps the name taken.
		marked = &rbacv1.ClusterRoleBinding{ObjectMeta: metav1.ObjectMeta{Name: name}}
		holds = name == a.held.account
		found, err = a.member.Find(ctx, marked)
	}
	switch mark := marked.GetAnnotations()[hubAnnotation]; {
	case !found:
		return nobody, account, err
	case mark == a.hubID, mark == "" && holds:
		return thisHub, account, nil
	case mark == "":
		return unknownHub, account, nil
	case mark == a.held.joinedAs && holds:
		return formerHub, account, nil
	}
	return otherHub, account, nil
}

// choose returns the account that the hub has, or else the first whose name is free.
func (a accounts) choose(ctx context.Context) (*corev1.ServiceAccount, error) {
	var free *corev1.ServiceAccount
	for _, name := range []string{memberAccount(a.name), a.suffixed()} {
		switch whose, account, err := a.ownerOf(ctx, name); {
		case err != nil, whose == thisHub:
			return account, err
		case whose == nobody && free == nil:
			free = account
		}
	}
	if free == nil {
		return nil, fmt.Errorf("member: the accounts %s and %s both belong to another hub; join under another name", memberAccount(a.name), a.suffixed())
	}
	return free, nil
}

// grant makes sure that the hub has an account of its own, and returns the issuer of its tokens.
func (a accounts) grant(ctx context.Context, j joinRequest, stored credential.Record) (*issuer, error) {
	account, err := a.choose(ctx)
	if err != nil {
		return nil, err
	}
	issuer, err := a.member.issuerFor(ctx, account.Name, stored, j.access.Lifetimes)
	if err != nil {
		return nil, err
	}
	v := values{Account: account.Name}
	v.Role, err = j.settleRole(ctx, a.member, v)
	if err != nil {
		return nil, err
	}
	objects := append(render(v, "member.yaml"), basics(v)...)
	for _, obj := range objects {
		obj.SetAnnotations(map[string]string{hubAnnotation: a.hubID})
	}
	// Of two hubs that join at once, one must fail. A server ignores the version when it creates, and no stored object has "1".
	objects[0].SetResourceVersion(cmp.Or(account.ResourceVersion, "1"))
	if err := a.member.ApplyAll(ctx, append(render(values{}, "namespace.yaml"), objects...)); err != nil {
		return nil, err
	}
	if a.held.account == "" || a.held.account == account.Name {
		return issuer, nil
	}
	// The hub that this one was restored from may still be running.
	whose, _, err := a.ownerOf(ctx, a.held.account)
	if whose == formerHub {
		a.member.Remark("The account %s stays, for the hub that this one was restored from. If that hub no longer exists, run in the member:\n%s",
			a.held.account, revokeCommand(a.held.account))
	}
	return issuer, err
}

// revoke deletes the hub's accounts, and says why if it finds only another's.
func (a accounts) revoke(ctx context.Context) error {
	names := []string{a.suffixed(), memberAccount(a.name)}
	if a.held.account != "" && !slices.Contains(names, a.held.account) {
		names = append(names, a.held.account)
	}
	revoked := false
	for _, name := range names {
		switch whose, _, err := a.ownerOf(ctx, name); {
		case err != nil:
			return err
		case whose == thisHub, whose == formerHub:
			if err := a.member.RemoveRenewal(ctx, name); err != nil {
				return err
			}
			if err := a.member.Remove(ctx, render(values{Account: name}, "member.yaml", "basics.yaml")); err != nil {
				return err
			}
			revoked = true
		case revoked && name != a.held.account:
		case whose == otherHub:
			a.member.Remark("The member's account %s is marked as another hub's, so it stays.", name)
		case whose == unknownHub:
			a.member.Remark("This hub has no token for the member's account %s, so it stays. If no other hub uses it, run there:\n%s",
				name, revokeCommand(name))
		}
	}
	return nil
}

// forget deletes a member's Secret. Unless the account was seen to, it says how to revoke that.
func (h *Hub) forget(ctx context.Context, name string, revoked bool) error {
	held, err := h.holding(ctx, name)
	if err != nil {
		return err
	}
	if removed, err := h.API.RemoveOwn(ctx, &corev1.Secret{ObjectMeta: Named(memberAccount(name))}); !removed || revoked {
		return err
	}
	shared := ""
	if held.joinedAs == "" {
		shared = ", which any other hub that joined it under this name may use too"
	}
	h.API.Remark("The member %s still has Tenure's account%s. To revoke it, run there:\n%s", name, shared, revokeCommand(held.account))
	return nil
}

func revokeCommand(account string) string {
	renewal := renewalObjects("renewal.yaml", &corev1.ServiceAccount{ObjectMeta: Named(account)}, true)
	return deleteCommand(recoveryObjects(account), renewal, render(values{Account: account}, "basics.yaml")) +
		fmt.Sprintf("\n  kubectl delete -n %s clusterrolebinding/%s serviceaccount/%[2]s", namespace, account)
}
