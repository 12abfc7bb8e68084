// Package deploy tests what is in deploy/, and the SQL views that it reads, on real servers.
package deploy
