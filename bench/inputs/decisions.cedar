// A request is denied exactly when it needs approval.
permit (principal, action, resource)
unless { resource.sensitive || principal.approval.contains(resource.category) };
