package operators

import (
	"context"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

// pass is one reconciliation of a widget. Each method is a controller, which
// has its bug or the fix that churnq recommends.
type pass struct {
	client.Client
	widget *Widget
	bug    bool
}

// patchOnEveryTick has the bug of patching without comparing.
func (p pass) patchOnEveryTick(ctx context.Context) error {
	return p.patchSettings(ctx, slices.Sorted(maps.Keys(p.widget.Spec.Settings)))
}

// patchListFromMap has that bug too, and leaves its list in a map's order.
func (p pass) patchListFromMap(ctx context.Context) error {
	return p.patchSettings(ctx, p.settingNames())
}

func (p pass) patchSettings(ctx context.Context, names []string) error {
	before := p.widget.DeepCopy()
	p.widget.Status.Settings = names
	if !p.bug && equality.Semantic.DeepEqual(before.Status, p.widget.Status) {
		return nil
	}
	return p.Status().Patch(ctx, p.widget, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
}

func (p pass) settingNames() []string {
	names := slices.Collect(maps.Keys(p.widget.Spec.Settings))
	if !p.bug {
		slices.Sort(names)
	}
	return names
}

// deployWithoutDefaults does compare, but with a spec that lacks the server's defaults.
func (p pass) deployWithoutDefaults(ctx context.Context) error {
	deployment := &appsv1.Deployment{ObjectMeta: p.child()}
	_, err := controllerutil.CreateOrUpdate(ctx, p, deployment, func() error {
		if p.bug || deployment.CreationTimestamp.IsZero() {
			deployment.Spec = appsv1.DeploymentSpec{Selector: p.selector(), Template: p.template()}
		}
		deployment.Spec.Template.Spec.Containers[0].Image = image
		return nil
	})
	return err
}

// updateStatus has the bug of updating without comparing.
func (p pass) updateStatus(ctx context.Context) error {
	if !p.bug && p.widget.Status.Phase == "Ready" {
		return nil
	}
	p.widget.Status.Phase = "Ready"
	return p.Status().Update(ctx, p.widget)
}

// removeAutoscaler has the bug of deleting without looking.
func (p pass) removeAutoscaler(ctx context.Context) error {
	autoscaler := &autoscalingv2.HorizontalPodAutoscaler{ObjectMeta: p.child()}
	if !p.bug {
		if err := p.Get(ctx, client.ObjectKeyFromObject(autoscaler), autoscaler); err != nil {
			return client.IgnoreNotFound(err)
		}
	}
	return client.IgnoreNotFound(p.Delete(ctx, autoscaler))
}

// stampStatus has the bug of noting the time of every pass, not of a transition.
func (p pass) stampStatus(ctx context.Context) error {
	if !p.bug && p.widget.Status.Phase == "Ready" {
		return nil
	}
	p.widget.Status.Phase, p.widget.Status.LastSynced = "Ready", metav1.NowMicro()
	return p.Status().Update(ctx, p.widget)
}

// runWithEnvFromMap has the bug of leaving a pod's environment in a map's order.
func (p pass) runWithEnvFromMap(ctx context.Context) error {
	var env []corev1.EnvVar
	for _, name := range p.settingNames() {
		env = append(env, corev1.EnvVar{Name: name, Value: p.widget.Spec.Settings[name]})
	}
	set := &appsv1.StatefulSet{ObjectMeta: p.child()}
	_, err := controllerutil.CreateOrUpdate(ctx, p, set, func() error {
		if set.CreationTimestamp.IsZero() {
			set.Spec = appsv1.StatefulSetSpec{Selector: p.selector(), Template: p.template()}
		}
		set.Spec.Template.Spec.Containers[0].Env = env
		return nil
	})
	return err
}

const image = "example.com/widget:1"

func (p pass) child() metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: p.widget.Namespace, Name: p.widget.Name}
}

func (p pass) selector() *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{"widget": p.widget.Name}}
}

func (p pass) template() corev1.PodTemplateSpec {
	return corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: p.selector().MatchLabels},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: image}}},
	}
}
