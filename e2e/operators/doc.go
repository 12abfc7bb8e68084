// Package operators tests churnq on small controller-runtime controllers that run
// against a real kube-apiserver, each with its bug on and then off.
package operators
