// Package views tests the controllers of Views while captures are stuck or etcd's budget is spent.
package views
