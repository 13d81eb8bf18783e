if objection() then return objection() end
apply_update()
