# Active Record without the rest of Rails: migrates, inserts photos, and looks their rows up by key.
require "logger"
require "active_record"

# The driver takes the rest of the connection from the PG* variables.
ActiveRecord::Base.establish_connection(adapter: "postgresql")
ActiveRecord::Tasks::DatabaseTasks.db_dir = "db"
ActiveRecord::Tasks::DatabaseTasks.migrate

class Photo < ActiveRecord::Base
end

bodies = Array.new(5000) { |n| "number #{n}" }
ids = [Photo.create!(body: bodies.first).id]
ids += Photo.insert_all!(bodies.drop(1).map { |body| { body: body } }).rows.flatten
stored = Photo.where(id: ids).pluck(:id, :body).to_h
own = ids.zip(bodies).count { |id, body| stored[id] == body }
puts "photos: #{own} of #{ids.size} keys select their own row"
