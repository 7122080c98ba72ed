class CreatePhotos < ActiveRecord::Migration[6.1]
  def change
    enable_extension "pg_shardid"
    create_table :photos, id: :bigint, default: -> { "next_id(5)" } do |t|
      t.text :body, null: false
    end
  end
end
